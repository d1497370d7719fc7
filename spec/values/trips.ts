// Takes a database's table `origin` to a sink and back into a twin, by the library and by jobs.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, sink } from 'rx-sluice';
import {
  readCsv,
  readJsonLines,
  readParquet,
  toCsv,
  toJsonLines,
  toParquet,
} from 'rx-sluice/files';
import { loadJob } from 'rx-sluice/job';
import { readSql, toSql } from 'rx-sluice/sql';
import { silentLog } from '../../lib/base/log.js';
import { project, runJob } from '../support/jobs.js';

export const FORMATS = {
  CSV: { read: readCsv, write: toCsv, blocks: ['files.read_csv', 'files.write_csv'] },
  'JSON Lines': {
    read: readJsonLines,
    write: toJsonLines,
    blocks: ['files.read_jsonl', 'files.write_jsonl'],
  },
  Parquet: { read: readParquet, write: toParquet, blocks: ['parquet.read', 'parquet.write'] },
};

/** A place is read and written by the library, and by a job's blocks. */
export const table = (system, name) => ({
  connections: { [system.name]: system.connection },
  source: () => readSql(system.db, system.db.selectFrom(name).selectAll().orderBy('id')),
  sink: (onError) => toSql(system.db, name, { onError }),
  input: { uses: 'relational.read', with: { connection: system.name, table: name } },
  step: {
    uses: 'relational.write',
    with: { connection: system.name, table: name, create_table: true },
  },
});

export function file(format, dir, name) {
  const { read, write, blocks } = FORMATS[format];
  const path = join(dir, name);
  return {
    source: () => read(path),
    sink: (onError) => write(path, { onError }),
    input: { uses: blocks[0], with: { file: path } },
    step: { uses: blocks[1], with: { file: path } },
  };
}

/** Each copies all of one place to another, and gives the message for each id that was rejected. */
export const copiers = {
  async jobs(from, to) {
    const dir = project({
      'data/.keep': '',
      'connections.dy.yaml': { ...from.connections, ...to.connections },
      'jobs/copy.dy.yaml': {
        input: from.input,
        steps: [to.step],
        dead_letter: { uses: 'files.write_jsonl', with: { file: '../rejected.jsonl' } },
      },
    });
    await (
      await (await loadJob('copy', { dir, log: silentLog })).start()
    ).done;
    const path = join(dir, 'rejected.jsonl');
    const letters = existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : [];
    return new Map(
      letters
        .map((line) => JSON.parse(line))
        .map(({ value, errorMessage }) => [Number(JSON.parse(value).id), errorMessage]),
    );
  },

  async library(from, to) {
    const rejected = new Map();
    const onError = ({ value, error }) => void rejected.set(Number(value.id), error.message);
    await run(from.source().pipe(to.sink(onError)));
    return rejected;
  },
};

/** The records that the library and a job read. */
export async function recordsOf(place) {
  const library = [];
  await run(place.source().pipe(sink((batch) => void library.push(...batch))));
  const { written } = await runJob({ input: place.input }, { connections: place.connections });
  return { library, jobs: written };
}
