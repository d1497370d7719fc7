import Database from 'libsql';
import { messageOf } from '../../../base/errors.js';
import type { SqliteValue } from '../../../systems/sqlite/values.js';
import { Rejection } from '../../records/record.js';
import { narrow } from '../python/numbers.js';
import { checkLength, LONGEST_VALUE } from '../shared/limits.js';
import { problemIn } from './term.js';

/** How many rows a statement takes. A batch is cut into these, and a failed piece into smaller. */
const SIZES = [256, 64, 16, 4, 1];
const MOST_PARAMETERS = 32_766;

/** It has no tables, and serves every expression of the thread. */
const database = new Database(':memory:');
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** What JSON would round or cannot hold travels as `[type, text]`. `||` makes JSON plain text. */
const ENCODED = `case
  when octet_length(result) > ${LONGEST_VALUE} then json_array('long', octet_length(result))
  when typeof(result) = 'text' then result || ''
  when typeof(result) = 'real' then json_array('real', printf('%!.20e', result))
  when typeof(result) = 'blob' then json_array('blob', hex(result))
  when result not between -${Number.MAX_SAFE_INTEGER} and ${Number.MAX_SAFE_INTEGER}
    then json_array('integer', result || '')
  else result end`;

function decode(cell: unknown): unknown {
  if (!Array.isArray(cell)) return cell;
  const [type, text] = cell as [string, string];
  if (type === 'long') checkLength(Number(text));
  if (type === 'real') return Number(text.replace('Inf', 'Infinity'));
  return type === 'blob' ? Buffer.from(text, 'hex') : narrow(BigInt(text));
}

const rowsOf = (size: number, width: number): string => {
  const row = `(${Array<string>(width).fill('?').join() || 'null'})`;
  return `values ${Array<string>(size).fill(row).join()}`;
};

/** Throws if SQLite does not take `sql`, in which `column1` to `column<width>` may stand. */
export function checkSql(sql: string, width: number): void {
  // In a `where`, an aggregate such as max(a) is an error, and would otherwise mix records.
  database.prepare(`select 1 from (${rowsOf(1, width)}) where ${sql} is 1`);
}

function errorOf(cause: unknown): Error {
  const problem = problemIn(messageOf(cause));
  return problem ? new Error(problem) : new Error(`SQL: ${messageOf(cause)}`, { cause });
}

/**
 * Evaluates `sql` for many rows in one call, since a call costs far more than a row. The results
 * come as one blob of JSON, because libsql aborts the process at text that is not UTF-8.
 */
export class Evaluator {
  readonly #sql: string;
  readonly #width: number;
  readonly #sizes: readonly number[];
  readonly #statements = new Map<number, Database.Statement>();

  constructor(sql: string, width: number) {
    this.#sql = sql;
    this.#width = width;
    this.#sizes = SIZES.filter((size) => size * width <= MOST_PARAMETERS);
    this.#statement(1);
  }

  /** `values` holds the rows end to end. Gives a result or a `Rejection` for each. */
  evaluate(values: readonly SqliteValue[], count: number): unknown[] {
    const results: unknown[] = [];
    const fillTo = (end: number, largest: number): void => {
      while (results.length < end) {
        const start = results.length;
        const size = this.#sizes.find((rows) => rows <= Math.min(largest, end - start)) ?? 1;
        try {
          const piece = values.slice(start * this.#width, (start + size) * this.#width);
          results.push(...this.#run(piece, size));
        } catch (cause) {
          if (size > 1) fillTo(start + size, size - 1);
          else results.push(new Rejection(errorOf(cause)));
        }
      }
    };
    fillTo(count, count);
    return results;
  }

  #run(values: SqliteValue[], size: number): unknown[] {
    // After an error, libsql's `get` would keep the old values.
    const [[json]] = this.#statement(size).all(values) as [[ArrayBuffer]];
    return (JSON.parse(utf8.decode(json)) as unknown[]).map(decode);
  }

  #statement(size: number): Database.Statement {
    let statement = this.#statements.get(size);
    if (!statement) {
      // The offset keeps SQLite from copying the expression into each place that uses its result.
      const results = `select ${this.#sql} as result from (${rowsOf(size, this.#width)}) limit -1 offset 0`;
      const select = `select cast(json_group_array(${ENCODED}) as blob) from (${results})`;
      statement = database.prepare(select).raw(true);
      this.#statements.set(size, statement);
    }
    return statement;
  }
}
