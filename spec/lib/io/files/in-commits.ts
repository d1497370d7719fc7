// Pipelines from a file or a queue into a file, on the embedded store, and what to check of them.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { sql } from 'kysely';
import { pull, run, shard, start, unbatch } from 'rx-sluice';
import {
  readCsv,
  readJsonLines,
  readParquet,
  toCsv,
  toJsonLines,
  toParquet,
} from 'rx-sluice/files';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import { lastValueFrom, tap, toArray } from 'rxjs';
import { onTestFinished } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { connectorSink } from '../../../../lib/io/connector/sink.js';
import { tempDir } from '../../../support/temp-dir.js';

export const FORMATS = ['csv', 'csv.gz', 'jsonl', 'jsonl.gz', 'parquet'];

export const range = (count, from = 0) => Array.from({ length: count }, (_, at) => from + at);
export const rows = (count, from = 0) => range(count, from).map((id) => ({ id, key: id % 7 }));
export const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

export const readerOf = (path) =>
  path.includes('.csv') ? readCsv : path.includes('.jsonl') ? readJsonLines : readParquet;
export const sinkOf = (path) =>
  path.includes('.csv') ? toCsv : path.includes('.jsonl') ? toJsonLines : toParquet;

export async function writeInput(path, records) {
  if (path.endsWith('.parquet')) return run(pull([records]).pipe(toParquet(path)));
  const text = path.includes('.csv')
    ? `id,key\n${records.map(({ id, key }) => `${id},${key}\n`).join('')}`
    : lines(records);
  writeFileSync(path, path.endsWith('.gz') ? gzipSync(text) : text);
}

export const recordsIn = (path) => lastValueFrom(readerOf(path)(path).pipe(unbatch(), toArray()));

export const idsIn = async (path) =>
  (await recordsIn(path)).map(({ id }) => Number(id)).sort((one, other) => one - other);

export const hiddenBeside = (path) =>
  existsSync(dirname(path)) ? readdirSync(join(path, '..')).filter((name) => name[0] === '.') : [];

/** The sum of the counts that a `shard` has stored. */
export async function totalIn(db) {
  const { rows: stored } = await sql`select state from rx_sluice_state`.execute(db);
  return stored.reduce((sum, { state }) => sum + JSON.parse(state.slice(2))[0], 0);
}

export function setting() {
  const [folder, db] = [tempDir(), openSqlite(':memory:')];
  onTestFinished(() => db.destroy());
  const options = { state: sqlState(db, 'run'), log: silentLog };
  return { db, folder, options, at: (name) => join(folder, name) };
}

/** Asks for a commit at each record that `isDue`, so that small inputs have several. */
export const cutting = (isDue) =>
  connectorSink('cutting', {}, (context) => ({
    write(value) {
      if ([value].flat().some(isDue)) context.commits({ evenIfNotLast: true }).cutNow();
    },
  }));

export const counting = (db) =>
  shard(
    ({ key }) => String(key),
    (record, { state }) => ((state.value = (state.value ?? 0) + 1), record),
    { state: sqlState(db, 'run') },
  );

/** Runs `make(stop)`, where `stop` ends the run in this way at the record with this id or a later one. */
export async function cutShort(make, options, how, id) {
  const stop = tap((value) => {
    if (![value].flat().some((record) => Number(record.id) >= id)) return;
    if (how === 'error') throw new Error('Stopped.');
    void handle[how]()?.catch?.(() => undefined);
  });
  const handle = start(make(stop), options);
  return handle.done.then(
    () => how !== 'drain',
    (error) => {
      if (!/Stopped|abort/i.test(String(error))) throw error;
      return false;
    },
  );
}

export const small = { batchSize: 10 };
export const everyHundred = () => cutting(({ id }) => id % 100 === 0);
