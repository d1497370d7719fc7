// Folders such as `day=2026-03-04/`, as Hive, Spark, DuckDB and Athena read them.
import { SluiceError } from '../../base/errors.js';
import { ExactNumber } from '../../base/exact-number.js';
import { describe, isObject } from '../../base/options.js';
import { fieldsOf } from '../codecs/columns.js';
import { textOf } from '../codecs/csv/cells.js';
import { partitionNameRule, type PartitionBy } from '../codecs/sink-options.js';
import { NULL_PARTITION } from '../locations/names.js';

/** In bytes: what file systems take for a name, and what leaves room in a bucket's key. */
const LONGEST = { name: 255, path: 640 };

/** Other letters stay as they are, since Spark would not decode them as UTF-8. Windows drops a last dot. */
const UNSAFE = /[^\w.\-\u00a0-\uffff]|\.$|^_(?=_HIVE_DEFAULT_PARTITION__$)/g;

const escaped = (text: string): string =>
  text.replace(UNSAFE, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );

/** Gives what finds a record's folder, with its last slash. It throws for a record that can have none. */
export function folderFinder<T>(sink: string, by: PartitionBy<T>): (record: T) => string {
  const refuse = (problem: string): never => {
    throw new SluiceError(`${sink}: ${problem}.`);
  };

  function spelled(name: string, value: unknown): string {
    if (value === null || value === undefined) return NULL_PARTITION;
    const isPlain =
      ['string', 'number', 'bigint', 'boolean'].includes(typeof value) ||
      value instanceof Date ||
      value instanceof ExactNumber;
    const text = isPlain ? textOf(value, name) : undefined;
    if (text?.isWellFormed()) return escaped(text);
    const got = text === undefined ? describe(value) : 'half of a surrogate pair';
    return refuse(
      `the partition ${describe(name)} takes text, a number, a boolean or a Date, but got ${got}`,
    );
  }

  function folderOf(names: readonly string[], values: Record<string, unknown>): string {
    let path = '';
    for (const name of names) {
      const value = Object.hasOwn(values, name) ? values[name] : undefined;
      const folder = `${escaped(name)}=${spelled(name, value)}`;
      path += `${folder}/`;
      if (Buffer.byteLength(folder) > LONGEST.name || Buffer.byteLength(path) > LONGEST.path)
        refuse(`the value of the partition ${describe(name)} is too long for a folder's name`);
    }
    return path;
  }

  if (typeof by !== 'function') {
    const names = [by].flat();
    return (record) => folderOf(names, fieldsOf(record, sink));
  }
  return (record) => {
    const values: unknown = by(record);
    const names = isObject(values) ? Object.keys(values) : [];
    if (names.length > 0 && names.every(partitionNameRule.accepts))
      return folderOf(names, values as Record<string, unknown>);
    return refuse(
      `partitionBy must give an object such as { day: '2026-03-04' }, with no name that begins with . or _`,
    );
  };
}

/** The indexes of a batch's records by folder. A record that can have none goes into `rejected`. */
export function byFolder<T>(
  records: readonly T[],
  folderOf: (record: T) => string,
  rejected: Map<number, unknown>,
): Map<string, number[]> {
  const folders = new Map<string, number[]>();
  records.forEach((record, at) => {
    try {
      const folder = folderOf(record);
      if (!folders.get(folder)?.push(at)) folders.set(folder, [at]);
    } catch (error) {
      rejected.set(at, error);
    }
  });
  return folders;
}
