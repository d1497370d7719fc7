import type { JobRecord } from './record.js';
import { isRecord, kindOf, ownField } from './values.js';

/** A place in a record. `set` and `remove` give copies, and leave the record as it was. */
export interface FieldPath {
  readonly keys: readonly string[];
  /** Gives `undefined` for a missing field. */
  readonly get: (record: JobRecord) => unknown;
  /** Makes missing parents, and throws at one that is no object. */
  readonly set: (record: JobRecord, value: unknown) => JobRecord;
  readonly remove: (record: JobRecord) => JobRecord;
}

/** Splits `text` at its dots. `\.` is a dot within a name. */
export function fieldPath(text: string): FieldPath {
  const keys = text.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
  const last = keys.length - 1;

  function get(record: JobRecord): unknown {
    let value: unknown = record;
    for (const key of keys) value = ownField(value, key);
    return value;
  }

  function setFrom(depth: number, parent: JobRecord, value: unknown): JobRecord {
    const key = keys[depth] as string;
    if (depth === last) return withField(parent, key, value);
    const child = ownField(parent, key);
    if (child !== undefined && !isRecord(child)) {
      throw new TypeError(`Cannot set '${text}': '${key}' is ${kindOf(child)}, not an object.`);
    }
    return withField(parent, key, setFrom(depth + 1, child ?? {}, value));
  }

  function removeFrom(depth: number, parent: JobRecord): JobRecord {
    const key = keys[depth] as string;
    if (!Object.hasOwn(parent, key)) return parent;
    const { [key]: child, ...others } = parent;
    if (depth === last) return others;
    return isRecord(child) ? withField(parent, key, removeFrom(depth + 1, child)) : parent;
  }

  return {
    keys,
    get,
    set: (record, value) => setFrom(0, record, value),
    remove: (record) => removeFrom(0, record),
  };
}

/** Makes plain objects. V8 leaves room in them for ten fields, and in `{}` for four. */
const Roomy = Object.assign(function () {}, {
  prototype: Object.prototype,
}) as unknown as new () => JobRecord;

function withField(record: JobRecord, key: string, value: unknown): JobRecord {
  if (key === '__proto__' || Object.hasOwn(record, '__proto__')) return { ...record, [key]: value };
  // Adding to a spread's copy is several times slower, but only a spread keeps `__proto__` a field.
  const copy = Object.assign(new Roomy(), record);
  copy[key] = value;
  return copy;
}
