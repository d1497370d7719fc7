import { sql } from 'kysely';
import { storable as storableText } from '../../../base/storable.js';
import type { Sql } from '../../../systems/sql/dialect.js';
import type { StoreDialect } from './dialects.js';

export type { Sql };

/** One transaction. */
export interface StoreSession {
  readonly dialect: StoreDialect;
  readonly run: <Row = unknown>(statement: Sql) => Promise<Row[]>;
}

/** A test with one parameter however many values there are, so that one statement serves all. */
export const isAmong = (
  session: StoreSession,
  column: string,
  values: readonly (string | number)[],
): Sql => session.dialect.isAmong(sql.raw(column), values);

const LONGEST_TEXT = 8000;

/** Foreign text, such as an error's message, as a column takes it. */
export const storable = (text: string): string => storableText(text, LONGEST_TEXT);
