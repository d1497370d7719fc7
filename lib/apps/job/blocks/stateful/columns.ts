// How a stateful step reads its keys, times and values from a batch.
import type { Path } from '../../../../config/documents/tree.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import { isList, isRecord, kindOf } from '../../../../config/records/values.js';
import { toJson } from '../../../../io/json/to-json.js';
import type { Transform } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import type { ValueSource } from './options.js';

/** One value for each record of a batch, or a `Rejection`. */
export interface Column {
  /** For errors. */
  readonly name: string;
  readonly of: (records: readonly JobRecord[]) => unknown[];
}

export async function columnOf(
  source: ValueSource,
  context: BlockContext,
  path: Path,
): Promise<Column> {
  if (typeof source === 'string') {
    const { get } = fieldPath(source);
    return { name: source, of: (records) => records.map(get) };
  }
  const { all } = await compileExpression(source, context, [...path, 'expression']);
  return { name: source.expression, of: all };
}

/** Hands `make` each record with its values. To throw is to reject the record. */
export function withColumns(
  columns: readonly Column[],
  make: (values: unknown[], record: JobRecord) => JobRecord,
): Transform {
  return (records) => {
    const all = columns.map(({ of }) => of(records));
    return records.map((record, at) => {
      const values = all.map((column) => column[at]);
      try {
        return values.find((value) => value instanceof Rejection) ?? make(values, record);
      } catch (error) {
        return new Rejection(error);
      }
    });
  };
}

/** A CSV file has no other way to say null. */
export const isEmpty = (value: unknown): boolean =>
  value === undefined || value === null || value === '';

/** The first of `values`, one for each of `columns`, as a JSON list. */
export function keyText(columns: readonly Column[], values: readonly unknown[]): string {
  const parts = columns.map(({ name }, at) => {
    const value = values[at];
    if (value === undefined) throw new TypeError(`The record has no field '${name}' for its key.`);
    if (isList(value) || isRecord(value)) {
      throw new TypeError(`The key '${name}' is ${kindOf(value)}, and must be a single value.`);
    }
    return isEmpty(value) ? null : value;
  });
  return toJson(parts);
}
