import { sleep } from '../../../base/clock.js';
import { describe } from '../../../base/options.js';
import { Checkpoint } from '../../../io/connector/checkpoint.js';
import { RowError } from '../errors.js';
import type { Cursor } from './cursor.js';
import {
  fromCheckpoint,
  toCheckpoint,
  type Mark,
  type Position,
} from './position.js';
import { RisingColumn } from './rising-column.js';
import type { CheckpointStore } from '../../../../sources/sql-checkpoints.js';
import type { IncrementalOptions } from '../../../../sources/sql/options.js';
import type { Page, Pass } from '../../../../sources/sql/pass.js';

/** Reads window after window, in rounds that each go up to the highest value seen at their start. */
export async function* readIncrementally<Row>(
  pass: Pass<Row>,
  { column, follow = false, pollMs = 1000, lagMs = 0 }: IncrementalOptions<Row>,
  store: CheckpointStore | undefined,
): AsyncGenerator<Page<Row>> {
  const { name, settings, retrying } = pass;
  const { signal, fetchSize } = settings;
  const rising = new RisingColumn(pass.db, pass.query, column, settings);
  const checkpoint = new Checkpoint<Position | undefined>((position) =>
    retrying(async () => position && (await store?.save(toCheckpoint(column, position)))),
  );
  const saved = await retrying(async () => store?.load());
  let position = saved == null ? undefined : fromCheckpoint(name, column, saved);
  if (await retrying(() => rising.hasNulls())) throw nullsIn(name, column);

  let open: { readonly cursor: Cursor<Row>; readonly end: Position } | undefined;
  async function nextPage(ceiling: Mark | undefined): Promise<Page<Row> | undefined> {
    if (!open) {
      const window = await rising.window(position, ceiling, fetchSize);
      if (!window) return undefined;
      open = { cursor: pass.cursor(window.query), end: window.end };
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
