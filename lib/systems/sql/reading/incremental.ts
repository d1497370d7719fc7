import { sleep } from '../../../base/clock.js';
import type { SettingsOf } from '../../../base/description.js';
import { describe } from '../../../base/options.js';
import { Checkpoint } from '../../../io/connector/checkpoint.js';
import { RowError } from '../errors.js';
import type { CheckpointStore, incrementalOptions } from '../options.js';
import type { ReadContext, SqlCursor } from './cursor.js';
import { fromCheckpoint, toCheckpoint, type Mark, type Position } from '../position.js';
import { RisingColumn } from './rising-column.js';

export interface RowDelivery<Row> {
  readonly records: readonly Row[];
  readonly ack?: () => Promise<void>;
}

/** Reads window after window, in rounds that each go up to the highest value seen at their start. */
export async function* readIncrementally<Row>(
  context: ReadContext<Row>,
  { column, follow, pollMs, lagMs }: SettingsOf<typeof incrementalOptions>,
  store: CheckpointStore | undefined,
): AsyncGenerator<RowDelivery<Row>> {
  const { name, signal, fetchSize, retrying } = context;
  const checkpoint = new Checkpoint<Position | undefined>((position) =>
    retrying(async () => position && (await store?.save(toCheckpoint(column, position)))),
  );
  const saved = await retrying(async () => store?.load());
  let position = saved == null ? undefined : fromCheckpoint(name, column, saved);
  const rising = await retrying(() => RisingColumn.of(context, column));

  let open: { readonly cursor: SqlCursor<Row>; readonly end: Position } | undefined;
  async function nextPage(ceiling: Mark | undefined): Promise<RowDelivery<Row> | undefined> {
    if (!open) {
      const window = await rising.window(position, ceiling, fetchSize);
      if (!window) return undefined;
      open = { cursor: context.openCursor(window.query), end: window.end };
    }
    const { cursor, end } = open;
    // After a failure, the window is read again from its start.
    open = undefined;
    // Two fetches finish a window, and so free the connection, unless very many rows tie.
    let records = await cursor.next();
    if (!cursor.isDone) records = records.concat(await cursor.next());
    if (cursor.isDone) position = end;
    else open = { cursor, end };
    return { records, ack: store && checkpoint.track(position) };
  }

  for (;;) {
    if (await retrying(() => rising.hasNulls())) throw nullsIn(name, column);
    const ceiling = await retrying(() => rising.highest(position));
    if (ceiling && lagMs > 0) await sleep(lagMs, signal);
    for (let page; (page = await retrying(() => nextPage(ceiling)));) yield page;
    if (!follow) return;
    await sleep(pollMs, signal);
  }
}

function nullsIn(name: string, column: string): RowError {
  return new RowError(
    `${name}: some rows have null in the rising column ${describe(column)}, and would never be ` +
      'read. Give them a value, or leave them out with a where clause.',
  );
}
