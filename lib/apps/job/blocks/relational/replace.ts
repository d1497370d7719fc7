import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { Observable, type MonoTypeOperatorFunction } from 'rxjs';
import { describe } from '../../../../base/options.js';
import { retrying } from '../../../../base/retry.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { connectorSink } from '../../../../io/connector/sink.js';
import { downstreamOf } from '../../../../kernel/flow/downstream.js';
import { DatabaseError } from '../../../../systems/sql/errors.js';
import { checkTable } from '../../../../systems/mysql/tables.js';
import { listOf } from '../../../../systems/sql/target.js';
import { transact } from '../../../../systems/sql/transact.js';
import type { BlockContext } from '../../model/context.js';
import { StepError } from '../../model/errors.js';
import { NamedTable, RETRY, type Sql } from './table.js';

const SQLITE_HEAD = /^create table\s+("(""|[^"])*"|`(``|[^`])*`|'(''|[^'])*'|\[[^\]]*\]|[^\s(]+)/i;

/** The rows of a `REPLACE` gather in a table of their own, and move over in one transaction. */
export class Replacement {
  readonly staging: NamedTable;

  constructor(
    private readonly target: NamedTable,
    private readonly context: BlockContext,
  ) {
    const name = `rx_sluice_staging_${randomBytes(6).toString('hex')}`;
    this.staging = new NamedTable(target.db, name, target.schema);
  }

  /** Makes the staging table, which is dropped when the job ends. */
  async open(): Promise<void> {
    const { staging, target } = this;
    if (target.system === 'mysql') {
      await checkTable(target.db, { db: target.inSchema, table: target.name });
    }
    const definition = await definitionLike(target);
    await this.context.resource(
      staging.name,
      () => staging.ask(sql`create table ${staging.id} ${definition}`),
      () => staging.ask(sql`drop table ${staging.id}`, { timeoutMs: 5000, closeTimeoutMs: 500 }),
    );
  }

  /** Moves `columns` over. The target's own defaults and sequences fill the others. */
  async commit(columns: readonly string[], signal: AbortSignal): Promise<void> {
    const { staging, target } = this;
    const list = listOf(columns);
    const move = () =>
      transact(target.db, signal, async (trx) => {
        await sql`delete from ${target.id}`.execute(trx);
        if (columns.length === 0) return;
        await sql`insert into ${target.id} (${list}) select ${list} from ${staging.id}`.execute(
          trx,
        );
      });
    await retrying(move, RETRY, signal);
  }
}

/** With the constraints, so that a bad record is rejected alone and as it comes. */
async function definitionLike(table: NamedTable): Promise<Sql> {
  if (table.system === 'postgres') return sql`(like ${table.id} including all)`;
  if (table.system === 'mysql') return sql`like ${table.id}`;
  const [made] = await table.ask(sql<{ sql: string }>`
    select sql from sqlite_schema where type = 'table' and name = ${table.name} collate nocase`);
  if (made && SQLITE_HEAD.test(made.sql)) return sql.raw(made.sql.replace(SQLITE_HEAD, ''));
  throw new DatabaseError(`REPLACE needs an ordinary table, and ${describe(table.name)} is none.`);
}

/** Calls `commit` once the whole input has passed. A drain ends the input early, so it fails. */
export function afterWholeInput(
  label: string,
  commit: (signal: AbortSignal) => Promise<unknown>,
): MonoTypeOperatorFunction<JobRecord[]> {
  return (upstream) =>
    new Observable<JobRecord[]>((subscriber) => {
      const { anchor } = downstreamOf(subscriber);
      const stop = new AbortController();
      subscriber.add(() => {
        stop.abort();
      });
      async function close(isComplete: boolean): Promise<void> {
        if (!isComplete) return;
        if (anchor?.member.run.isDraining) {
          const problem = 'The job was stopped before its end, so the table is as it was.';
          throw new StepError(label, undefined, problem);
        }
        await commit(stop.signal).catch((error: unknown) => {
          throw new StepError(label, error);
        });
      }
      const last = connectorSink<JobRecord[]>(`${label} (replace)`, {}, () => ({
        write: () => undefined,
        close,
      }));
      return upstream.pipe(last).subscribe(subscriber);
    });
}
