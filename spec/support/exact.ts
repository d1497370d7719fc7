// What the tests of sources in runs with a store share.
import { sql } from 'kysely';
import { aggregate, shard, sink, start, unbatch } from 'rx-sluice';
import { sqlState } from 'rx-sluice/sql';
import { expect, onTestFinished } from 'vitest';
import { silentLog } from '../../lib/base/log.js';
import { decodeState } from '../../lib/strategies/stores/format.js';
import { open } from './sqlite.js';

export const eventually = (look) => expect.poll(look, { interval: 10 });

export const embedded = () => open(':memory:', []);

/** Starts a run that is aborted when the test ends. */
export function started(pipeline, options = {}) {
  const run = start(pipeline, { log: silentLog, ...options });
  const ended = run.done.catch(() => undefined);
  onTestFinished(() => (run.abort(), ended));
  return run;
}

/** Counts the records of a source's batches under one key. `before` is awaited for each. */
export const counted = (source, state, before: (record) => unknown = () => undefined) =>
  source.pipe(
    unbatch(),
    shard(
      () => 'all',
      async (record, { state }) => {
        await before(record);
        return (state.value = (state.value ?? 0) + 1);
      },
      { state },
    ),
  );

export const countsIn = (db) => sqlState(db, 'counts');

export async function totalIn(db) {
  const found = await sql`select state from rx_sluice_state`.execute(db).catch(() => undefined);
  return (found?.rows ?? []).reduce((sum, { state }) => sum + decodeState('test', state), 0);
}

/**
 * Adds 1,000 to the count, as another process would, so that the next commit meets a conflict. It is
 * one statement, since a commit may be under way.
 */
export const meddle = (db) =>
  sql`update rx_sluice_state
    set state = '1:[' || (json_extract(substr(state, 3), '$[0]') + 1000) || ']'`.execute(db);

/** Counts records, which are times, in windows of 10 ms with no grace. */
export function windowed(source, db) {
  const [windows, late, seen] = [[], [], []];
  const run = started(
    source.pipe(
      unbatch(),
      aggregate({
        key: () => 'all',
        time: (at) => at,
        window: { sizeMs: 10 },
        graceMs: 0,
        initial: () => 0,
        reduce: (count, at) => (seen.push(at), count + 1),
        onLate: (record) => void late.push(record),
      }),
      sink(({ start, value }) => void windows.push([start, value])),
    ),
    { state: sqlState(db, 'windows') },
  );
  return { run, windows, late, seen };
}
