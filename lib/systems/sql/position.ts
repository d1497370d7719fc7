import { sql, type RawBuilder } from 'kysely';
import { describe } from '../../base/options.js';
import { DatabaseError } from './errors.js';

type Sql = RawBuilder<unknown>;

/** A column's value as the database spells it, since a JavaScript number or `Date` would round it. */
export interface Mark {
  readonly type: 'number' | 'text' | 'hex';
  readonly value: string;
}

/** Every row up to and including the mark is read. `ties` of them had that very value. */
export interface Position extends Mark {
  readonly ties: number;
  /** Of those rows, if the value is a day. */
  readonly digest?: number | undefined;
}

const SHAPES = { number: /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i, text: /^/, hex: /^([\da-f]{2})*$/i };

export function markOf(spelling: string): Mark {
  const colon = spelling.indexOf(':');
  const type = spelling.slice(0, colon) as Mark['type'];
  const value = spelling.slice(colon + 1);
  // MySQL's times come as numbers, and go back as text.
  return { type: SHAPES[type].test(value) ? type : 'text', value };
}

/** A small whole number is a counter's. Any other value may come from a clock. */
export const isCounted = ({ value }: Mark): boolean => /^-?\d{1,9}$/.test(value);

export type Operator = '>' | '>=' | '<=' | '=';

/** How the values of a rising column become marks, and are compared with them. */
export interface Comparisons {
  /** SQL that spells a value as `type:value`, or gives null if that would round it. */
  readonly spell: (value: Sql) => Sql;
  readonly compare: (column: Sql, operator: Operator, mark: Mark) => Sql;
  /** What is spelled in place of the column, and rises with it. */
  readonly keyOf?: (column: Sql) => Sql;
  /** Stands for the query, with more columns that the portal takes away again. */
  readonly select?: Sql | undefined;
  /** Why the column cannot be a rising one. */
  readonly flaw?: string;
}

export const compare: Comparisons['compare'] = (column, operator, mark) =>
  sql`${column} ${sql.raw(operator)} ${operandOf(mark)}`;

/** A number is written out, since MySQL may compare a quoted one as a float. */
function operandOf({ type, value }: Mark): Sql {
  if (type === 'number') return sql.raw(value);
  return sql.val(type === 'hex' ? Buffer.from(value, 'hex') : value);
}

/** `read` is the id under which a run's store has a position that may be later. */
export function toCheckpoint(column: string, position?: Position, read?: string): string {
  const { type, value, ties, digest } = position ?? {};
  return JSON.stringify({ version: 1, column, type, value, ties, digest, read });
}

export function fromCheckpoint(
  owner: string,
  column: string,
  checkpoint: string,
): { readonly position?: Position | undefined; readonly read?: string | undefined } {
  const refusal = (reason: string) =>
    new DatabaseError(
      `${owner}: the checkpoint ${reason}. Use another, or delete it to read anew.`,
    );
  const {
    version,
    column: savedColumn,
    type,
    value,
    ties,
    digest,
    read: id,
  } = fieldsOf(checkpoint);
  const read = typeof id === 'string' ? id : undefined;
  if (version !== 1 && version !== undefined) {
    throw refusal(`has version ${describe(version)}, and this release reads only version 1`);
  }
  const shape = Object.entries(SHAPES).find(([name]) => name === type)?.[1];
  const hasPosition = typeof value === 'string' && shape?.test(value) && Number.isInteger(ties);
  if (!version || !(hasPosition || (read && value === undefined))) {
    throw refusal('is damaged, or was not written by readSql');
  }
  if (savedColumn !== column) {
    throw refusal(`is for the column ${describe(savedColumn)}, not ${describe(column)}`);
  }
  const position = { type, value, ties, digest: typeof digest === 'number' ? digest : undefined };
  return { position: hasPosition ? (position as Position) : undefined, read };
}

function fieldsOf(json: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(json) as object) };
  } catch {
    return {};
  }
}
