// Pipelines from a file or a queue into a file, on the embedded store, and what to check of them.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { sql } from 'kysely';
import { pull, run, unbatch } from 'rx-sluice';
import {
  readCsv,
  readJsonLines,
  readParquet,
  toCsv,
  toJsonLines,
  toParquet,
} from 'rx-sluice/files';
import { lastValueFrom, toArray } from 'rxjs';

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
