import { sleep } from '../../../base/clock.js';
import type { SettingsOf } from '../../../base/description.js';
import { describe } from '../../../base/options.js';
import { Checkpoint, storedBeside } from '../../../io/connector/checkpoint.js';
import { DatabaseError, RowError } from '../errors.js';
import type { CheckpointStore, incrementalOptions } from '../options.js';
import { fromCheckpoint, isCounted, toCheckpoint, type Mark, type Position } from '../position.js';
import type { ReadContext, RowDelivery, SqlCursor } from './cursor.js';
import { DayRows } from './day-rows.js';
import { LateCommits, tickOf } from './late-commits.js';
import { addDigest, GivenRows } from './resuming.js';
import { RisingColumn } from './rising-column.js';

type Settings = SettingsOf<typeof incrementalOptions>;

interface Page<Row> {
  readonly rows: Row[];
  /** Of a window's last page. */
  readonly end: Position | undefined;
}

/** Reads window after window, in rounds that each go up to the highest value seen at their start. */
export async function* readIncrementally<Row>(
  context: ReadContext<Row>,
  settings: Settings,
  store: CheckpointStore | undefined,
): AsyncGenerator<RowDelivery<Row>> {
  const { column, follow, pollMs, lagMs } = settings;
  const { name, signal, fetchSize, retrying } = context;
  const rising = await retrying(() => RisingColumn.of(context, column));
  const start = await startOf(context, rising, column, store);
  const { given, save } = start;
  const checkpoint = new Checkpoint<Position | undefined>(async (at) => at && save(at));
  let { position } = start;
  let settled = position;
  // A read that nothing takes up again passes no row for good.
  const goesOn = follow || store !== undefined;
  const late = goesOn ? await lateCommitsOf(context, rising, settings) : undefined;

  const day = new DayRows<Row>(column, fetchSize, (at) =>
    context.openCursor(rising.rows('>=', at, at), context.wanted()),
  );
  /** Once a round, since a query may give other values each time. */
  let isDayChecked = false;

  let open: { readonly cursor: SqlCursor<Row>; readonly end: Position } | undefined;
  async function nextPage(ceiling: Mark | undefined): Promise<Page<Row> | undefined> {
    if (!open) {
      const size = Math.min(fetchSize, context.wanted());
      const hasChanged = (at: Position) => day.haveChanged(at, ceiling !== undefined);
      const check = isDayChecked ? undefined : hasChanged;
      const window = await rising.window(position, ceiling, size, late, check);
      if (!window || (late?.isUnsettled && context.countsOnce)) return undefined;
      open = { cursor: context.openCursor(window.query, size + 1), end: window.end };
      given?.beginWindow();
      day.beginWindow();
    }
    const { cursor, end } = open;
    // After a failure, the window is read again from its start.
    open = undefined;
    // This finishes a window, and so frees the connection, unless very many or very large rows tie.
    const rows = await cursor.next(2 * fetchSize);
    if (!cursor.isDone) open = { cursor, end };
    const reached = day.take(rows, end);
    isDayChecked ||= cursor.isDone;
    return { rows, end: cursor.isDone ? reached : undefined };
  }

  function deliveryOf({ rows, end }: Page<Row>): RowDelivery<Row> {
    const from = position;
    position = end ?? position;
    if (!late?.isUnsettled) settled = position;
    const taken = given?.take(rows, end && { ...end, checkpoint: toCheckpoint(column, end) });
    if (!store) return { records: rows, ...taken };
    const { finish, reach } = checkpoint.trackInParts(settled);
    if (end !== settled || !end) return { records: rows, ...taken, ack: finish };
    const ackFirst = async (count: number): Promise<void> => {
      const reached = await rising.before(from, end, rows.length - count);
      if (reached) await reach(reached);
    };
    return { records: rows, ...taken, ack: finish, ackFirst };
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
    isDayChecked = false;
    for (let page; (page = await retrying(() => nextPage(ceiling)));) yield deliveryOf(page);
    if (!follow) return;
    given?.endRound();
    await sleep(pollMs, signal);
  }
}

/** Finds where to go on. */
async function startOf<Row>(
  context: ReadContext<Row>,
  rising: RisingColumn<Row>,
  column: string,
  store: CheckpointStore | undefined,
) {
  const { name, retrying, resume } = context;
  const text = await retrying(async () => store?.load());
  const saved = text == null ? {} : fromCheckpoint(name, column, text);
  const { read, stored } = resume ? await storedBeside(store, saved.read, resume) : {};
  const save = (position: Position | undefined) =>
    retrying(async () => {
      await store?.save(toCheckpoint(column, position, read));
    });
  if (!resume) return { position: saved.position, save, given: undefined };

  const own = saved.position ? toCheckpoint(column, saved.position) : '';
  const given = new GivenRows(name, column, stored, own);
  const { position } = given.checkpoint ? fromCheckpoint(name, column, given.checkpoint) : saved;
  if (read !== saved.read || given.checkpoint !== own) await save(position);
  if (!position || stored !== undefined) return { position, save, given };

  // If no row has joined those with the checkpoint's value, an earlier run has given them all.
  const withTies = await retrying(async () => {
    const ties = new GivenRows(name, column, undefined, own);
    const cursor = context.openCursor(rising.rows('>=', position, position), 2);
    let [count, digest] = [0, 0];
    do {
      const rows = await cursor.next(context.fetchSize);
      count += rows.length;
      digest = rows.reduce(addDigest, digest);
      ties.take(rows, cursor.isDone ? { ...position, checkpoint: own } : undefined);
    } while (!cursor.isDone);
    return count > position.ties || digest !== (position.digest ?? digest) ? undefined : ties;
  });
  return { position, save, given: withTies ?? given };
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
