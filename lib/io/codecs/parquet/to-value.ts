// From the stored form of a value to the one that a record has.
import { messageOf } from '../../../base/errors.js';
import { parsedFrom } from '../../json/json-text.js';
import { parseJson } from '../../json/parse-json.js';
import { dateText, toJson } from '../../json/to-json.js';
import { bytesText } from '../../values/bytes.js';
import type { Convert } from './leaves.js';
import { decimalText } from './numbers.js';
import { Problem } from './problem.js';
import { intervalText, timeReader } from './times.js';
import type { ColumnType } from './types.js';
import { variantOf } from './variant.js';

type Fields = Record<string, unknown>;

const same: Convert = (value) => value;

/** Gives nothing if the two forms are the same. */
export function toValue(type: ColumnType): Convert | undefined {
  const convert = unlessNull(type);
  return convert && ((stored) => (stored === null ? null : convert(stored)));
}

function unlessNull(type: ColumnType): Convert | undefined {
  switch (type.kind) {
    case 'json':
      return fromJson;
    case 'decimal':
      return (count) => decimalText(count as bigint, type.scale);
    case 'date':
    case 'time':
    case 'timestamp':
    case 'instant':
      return timeReader(type.kind, 'digits' in type ? type.digits : 0);
    case 'interval':
      return (bytes) => intervalText(bytes as Uint8Array);
    case 'list': {
      const item = toValue(type.item);
      return item && ((items) => (items as unknown[]).map(item));
    }
    case 'map': {
      const [ofKey = same, ofValue = same] = [type.key, type.value].map(toValue);
      return (entries) =>
        Object.fromEntries(
          (entries as Fields[]).map(({ key, value }) => [keyText(ofKey(key)), ofValue(value)]),
        );
    }
    case 'struct': {
      const converts = type.fields.map((field) => toValue(field.type));
      if (!converts.some(Boolean)) return undefined;
      return (struct) =>
        Object.fromEntries(
          type.fields.map(({ name }, at) => [
            name,
            (converts[at] ?? same)((struct as Fields)[name]),
          ]),
        );
    }
    case 'variant': {
      const parts = unlessNull({ ...type, kind: 'struct' }) ?? same;
      return (stored) => variantOf(parts(stored) as Fields, type);
    }
    default:
      return undefined;
  }
}

function fromJson(text: unknown): unknown {
  try {
    const value = parseJson((text as string).trim());
    return typeof value === 'object' && value ? parsedFrom(value, text as string) : value;
  } catch (cause) {
    throw new Problem(`it holds JSON that cannot be read (${messageOf(cause)})`, { cause });
  }
}

function keyText(key: unknown): string {
  if (key instanceof Date) return dateText(key, '');
  if (key instanceof Uint8Array) return bytesText(key);
  return typeof key === 'string' || typeof key === 'number' ? String(key) : toJson(key);
}
