import { SluiceError } from '../../base/errors.js';
import { describe, distinct, matching } from '../../base/options.js';

export const columnsRule = distinct(matching(/\S/, 'a name'), 'an array of different names');

/** Gives a record's fields as a plain object. A `Map` or a `Date` has none, and would be lost. */
export function fieldsOf(record: unknown, sink: string): Record<string, unknown> {
  const tag = Object.prototype.toString.call(record);
  if (tag === '[object Object]') return record as Record<string, unknown>;
  const got =
    typeof record === 'object' && record ? `a value of type ${tag.slice(8, -1)}` : describe(record);
  throw new SluiceError(`${sink}: a record must be an object with fields, but got ${got}.`);
}

export const unknownField = (name: string, sink: string): Error =>
  new SluiceError(
    `${sink}: a record has the field ${describe(name)}, but the file has no such column. ` +
      'Name every column in columns, or remove the field first.',
  );

/** Gives a function that lays a record's values out by `columns`, and refuses any other field. */
export function rowMaker(columns: readonly string[], sink: string): (record: unknown) => unknown[] {
  const places = new Map(columns.map((name, place) => [name, place]));
  return (record) => {
    const fields = fieldsOf(record, sink);
    const row = new Array<unknown>(columns.length).fill(undefined);
    for (const name of Object.keys(fields)) {
      const place = places.get(name);
      if (place !== undefined) row[place] = fields[name];
      else if (fields[name] !== undefined) throw unknownField(name, sink);
    }
    return row;
  };
}

/** Has every name as its own property, so that in a copy even `__proto__` is plain data. */
export function blankRecord<T>(columns: readonly string[], value: T): Record<string, T> {
  // V8 keeps the fields of a parsed object, and of its copies, in one block of memory.
  const text = JSON.stringify(Object.fromEntries(columns.map((name) => [name, value])));
  return JSON.parse(text) as Record<string, T>;
}
