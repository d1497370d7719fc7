import { sleep } from '../../../base/clock.js';
import type { SettingsOf } from '../../../base/description.js';
import { describe } from '../../../base/options.js';
import { Checkpoint } from '../../../io/connector/checkpoint.js';
import { DatabaseError, RowError } from '../errors.js';
import type { CheckpointStore, incrementalOptions } from '../options.js';
import { fromCheckpoint, isCounted, toCheckpoint, type Mark, type Position } from '../position.js';
import type { ReadContext, SqlCursor } from './cursor.js';
import { LateCommits, tickOf } from './late-commits.js';
import { RisingColumn } from './rising-column.js';

type Settings = SettingsOf<typeof incrementalOptions>;

export interface RowDelivery<Row> {
  readonly records: readonly Row[];
  readonly ack?: () => Promise<void>;
}

/** Reads window after window, in rounds that each go up to the highest value seen at their start. */
export async function* readIncrementally<Row>(
  context: ReadContext<Row>,
  settings: Settings,
  store: CheckpointStore | undefined,
): AsyncGenerator<RowDelivery<Row>> {
  const { column, follow, pollMs, lagMs } = settings;
  const { name, signal, fetchSize, retrying } = context;
  const checkpoint = new Checkpoint<Position | undefined>((position) =>
    retrying(async () => position && (await store?.save(toCheckpoint(column, position)))),
  );
  const saved = await retrying(async () => store?.load());
  let position = saved == null ? undefined : fromCheckpoint(name, column, saved);
  let settled = position;
  const rising = await retrying(() => RisingColumn.of(context, column));
  // A read that nothing takes up again passes no row for good.
  const goesOn = follow || store !== undefined;
  const late = goesOn ? await lateCommitsOf(context, rising, settings) : undefined;

  let open: { readonly cursor: SqlCursor<Row>; readonly end: Position } | undefined;
  async function nextPage(ceiling: Mark | undefined): Promise<Row[] | undefined> {
    if (!open) {
      const size = Math.min(fetchSize, context.wanted());
      const window = await rising.window(position, ceiling, size, late);
      if (!window) return undefined;
      open = { cursor: context.openCursor(window.query, size + 1), end: window.end };
    }
    const { cursor, end } = open;
    // After a failure, the window is read again from its start.
    open = undefined;
    // This finishes a window, and so frees the connection, unless very many or very large rows tie.
    const rows = await cursor.next(2 * fetchSize);
    if (cursor.isDone) position = end;
    else open = { cursor, end };
    return rows;
  }

  for (;;) {
    if (await retrying(() => rising.hasNulls())) throw nullsIn(name, column);
    const ceiling = await retrying(() => rising.highest(position));
    if (ceiling) {
      const unseenMs = isCounted(ceiling) ? 0 : late?.writers.unseenMs;
      const waitMs = Math.max(lagMs, goesOn ? tickOf(ceiling) : 0, unseenMs ?? 0);
      if (waitMs > 0) await sleep(waitMs, signal);
      await late?.outwait(ceiling);
    }
    for (let records; (records = await retrying(() => nextPage(ceiling)));) {
      if (!late?.isUnsettled) settled = position;
      yield { records, ack: store && checkpoint.track(settled) };
    }
    if (!follow) return;
    await sleep(pollMs, signal);
  }
}

async function lateCommitsOf<Row>(
  context: ReadContext<Row>,
  rising: RisingColumn<Row>,
  { follow, lagMs, waitMs }: Settings,
): Promise<LateCommits | undefined> {
  const writers = await context.retrying(() => rising.findWriters());
  if (typeof writers !== 'string') {
    return writers && new LateCommits(context, writers, follow ? null : waitMs);
  }
  if (lagMs > 0) return undefined;
  throw new DatabaseError(
    `${context.name} could skip rows that commit late, since ${writers}. Read from the primary ` +
      'and outside a transaction, or set lagMs above the longest writing transaction.',
  );
}

function nullsIn(name: string, column: string): RowError {
  return new RowError(
    `${name}: some rows have null in the rising column ${describe(column)}, and would never be ` +
      'read. Give them a value, or leave them out with a where clause.',
  );
}
