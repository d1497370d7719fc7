import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { retrying } from '../../../../base/retry.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { connectorSink } from '../../../../io/connector/sink.js';
import { downstreamOf } from '../../../../kernel/flow/downstream.js';
import { Flow } from '../../../../kernel/stock/flow.js';
import { ask } from '../../../../systems/sql/connection.js';
import type { Target } from '../../../../systems/sql/dialect.js';
import { listOf, targetOf } from '../../../../systems/sql/target.js';
import { transact } from '../../../../systems/sql/transact.js';
import type { BlockContext } from '../../model/context.js';
import { StepError } from '../../model/errors.js';
import { RETRY } from './table.js';

/** The rows of a `REPLACE` gather in a table of their own, and move over in one transaction. */
export class Replacement {
  readonly staging: Target;

  constructor(
    private readonly target: Target,
    private readonly context: BlockContext,
  ) {
    this.staging = targetOf(target, `rx_sluice_staging_${randomBytes(6).toString('hex')}`);
  }

  /** Makes the staging table, which is dropped when the job ends. */
  async open(): Promise<void> {
    const { staging, target } = this;
    // With the constraints, so that a bad record is rejected alone and as it comes.
    const { definition } = await target.dialect.tables.definitionOf(target);
    const { id } = staging.names;
    await this.context.resource(
      staging.table,
      () => ask(staging, sql`create table ${id} ${definition}`),
      () => ask(staging, sql`drop table ${id}`, { timeoutMs: 5000, closeTimeoutMs: 500 }),
    );
  }

  /** Moves `columns` over. The target's own defaults and sequences fill the others. */
  async commit(columns: readonly string[], signal: AbortSignal): Promise<void> {
    const [from, to] = [this.staging.names.id, this.target.names.id];
    const move = () =>
      transact(this.target, signal, async (trx) => {
        await sql`delete from ${to}`.execute(trx);
        if (columns.length === 0) return;
        const list = listOf(columns);
        await sql`insert into ${to} (${list}) select ${list} from ${from}`.execute(trx);
      });
    await retrying(move, RETRY, signal);
  }
}

/** Calls `commit` once the whole input has passed. A drain ends the input early, so it fails. */
export function afterWholeInput(
  label: string,
  commit: (signal: AbortSignal) => Promise<unknown>,
): MonoTypeOperatorFunction<JobRecord[]> {
  return (upstream) =>
    new Flow<JobRecord[]>((subscriber) => {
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
