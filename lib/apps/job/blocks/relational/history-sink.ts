import type { MonoTypeOperatorFunction } from 'rxjs';
import { outageRetry, retrying } from '../../../../base/retry.js';
import type { SinkOptions } from '../../../../io/connector/sink.js';
import type { AnyKysely, Atomically, Target } from '../../../../systems/sql/dialect.js';
import { readRow, type RowGroup } from '../../../../systems/sql/rows.js';
import { sqlSink } from '../../../../systems/sql/writing/sink.js';
import { transactOnce } from '../../../../systems/sql/writing/transact-once.js';
import { TypedTable } from '../../../../systems/sql/writing/typed-table.js';
import type { History } from './history.js';
import { Replays } from './replays.js';

const DUE_ROWS = 1000;

interface Input {
  /** It may be one that an earlier run has stored, as a file is, and no version tells. */
  readonly mayRepeat: boolean;
  readonly mayWriteLate: boolean;
}

/** The sink of a `TYPE2`. */
export function historySink<Change extends { readonly row: object }>(
  table: Target,
  history: History,
  settings: SinkOptions<Change[]>,
  { mayRepeat, mayWriteLate }: Input,
): MonoTypeOperatorFunction<Change[]> {
  const { errors } = table.dialect;
  const retry = outageRetry(settings.retry, errors.isTransientOrLate);
  return sqlSink<Change[]>('TYPE2', table, settings, (context) => {
    const patiently = <R>(work: () => Promise<R>, signal: AbortSignal) =>
      retrying(work, retry, signal, context.outage());
    const target: Target = { ...table, retrying: patiently };
    const typed = new TypedTable(target, context.declared);
    const replays = new Replays();
    const changes = new WeakMap<RowGroup, Change>();
    const write = (trx: AnyKysely, given: readonly RowGroup[], signal: AbortSignal) =>
      typed.converting(trx, given, (rows) => history.apply(trx, rows, signal));

    /** A row that waits would be lost in a crash, unless the input then starts over. */
    const mayWait = (): boolean =>
      mayWriteLate &&
      !context.outage().isEndless &&
      !context.isBehindAcks() &&
      !context.commits({ evenIfNotLast: true });

    async function apply(
      given: readonly RowGroup[],
      signal: AbortSignal,
      atomically: Atomically = (work) => transactOnce(target, signal, work),
    ): Promise<void> {
      if (!mayRepeat) return atomically((trx) => write(trx, given, signal));
      replays.makeRoom();
      await writeDue(signal);
      let sifted: ReturnType<Replays['sift']> | undefined;
      await atomically(async (trx) => {
        await typed.converting(trx, given, async (rows) => {
          sifted = replays.sift(await history.statesOf(trx, given, rows, replays), mayWait());
        });
        if (sifted?.fresh.length) await write(trx, sifted.fresh, signal);
      });
      sifted?.commit();
    }

    /** Their batches are over, so a bad one is found and rejected here. */
    async function writeDue(signal: AbortSignal): Promise<void> {
      const { due } = replays;
      for (let size = DUE_ROWS; due.length > 0;) {
        const rows = due.slice(0, size);
        try {
          await transactOnce(target, signal, (trx) => write(trx, rows, signal));
          due.splice(0, rows.length);
          size = Math.min(2 * size, DUE_ROWS);
        } catch (error) {
          if (!errors.blamesRow(error)) throw error;
          size = Math.ceil(rows.length / 2);
          if (rows.length === 1) await context.reject(changes.get(due.shift() as RowGroup), error);
        }
      }
    }

    return {
      apply,
      changeOf(change) {
        const row = readRow(target.table, change.row);
        changes.set(row, change);
        return row;
      },
      finish() {
        replays.settleAll();
        return patiently(() => writeDue(context.signal()), context.signal());
      },
    };
  });
}
