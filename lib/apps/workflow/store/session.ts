import { sql, type RawBuilder } from 'kysely';
import { storable as storableText } from '../../../base/storable.js';

export type Sql = RawBuilder<unknown>;

/** One transaction. */
export interface Session {
  readonly system: 'sqlite' | 'postgres';
  readonly run: <Row = unknown>(statement: Sql) => Promise<Row[]>;
}

/** A test with one parameter however many values there are, so that one statement serves all. */
export function isAmong(
  { system }: Session,
  column: string,
  values: readonly (string | number)[],
): Sql {
  return system === 'postgres'
    ? sql`${sql.raw(column)} = any(${values})`
    : sql`${sql.raw(column)} in (select value from json_each(${JSON.stringify(values)}))`;
}

const LONGEST_TEXT = 8000;

/** Foreign text, such as an error's message, as a column takes it. */
export const storable = (text: string): string => storableText(text, LONGEST_TEXT);
