import { messageOf } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { RowError } from './errors.js';

/** Names the place of the value at an index among the values of rows with these columns. */
export const placeIn =
  (table: string, columns: readonly string[]) =>
  (index: number): string =>
    `Column ${describe(columns[index % columns.length])} of ${describe(table)}`;

/** Converts a query's parameters. `placeOf` names the one that cannot be stored. */
export function convertAll<Value>(
  values: readonly unknown[],
  convert: (value: unknown) => Value,
  placeOf: (index: number) => string,
): Value[] {
  const converted = new Array<Value>(values.length);
  let index = 0;
  try {
    for (; index < values.length; index++) converted[index] = convert(values[index]);
  } catch (cause) {
    throw new RowError(`${placeOf(index)} cannot be stored: ${messageOf(cause)}`, { cause });
  }
  return converted;
}
