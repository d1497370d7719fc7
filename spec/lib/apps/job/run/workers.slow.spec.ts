import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { sql } from 'kysely';
import { openSqlite } from 'rx-sluice/sql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { toJson } from '../../../../../lib/io/json/to-json.js';
import { ExactNumber } from '../../../../../lib/base/exact-number.js';
import { isMarkedAsJson, markAsJson } from '../../../../../lib/io/values/json-fields.js';
import { spelled } from '../../../../../lib/io/values/time.js';
import { sorted, upTo } from '../../../../support/flow.js';
import { lettersIn, prepareJob, runJob } from '../../../../support/jobs.js';
import { tempDir } from '../../../../support/temp-dir.js';
import { by, numbered, numbersOf } from './blocks.js';

const MODULE = `
  import { threadId } from 'node:worker_threads';
  export default (record) => {
    if (record.n === 3) throw new Error('three is bad');
    return record.n === 4 ? [] : { ...record, worker: process.pid + '/' + threadId };
  };`;

describe.each(['threads', 'processes'])('a step with %s', (kind) => {
  it('runs a transform there, in order, and rejects or filters single records', async () => {
    const steps = [{ uses: 'module', with: { path: 'step.mjs' }, [kind]: 2, ordered: true }];
    const { written, logs, counts } = await runJob(
      { steps },
      { input: numbered(200), files: { 'step.mjs': MODULE } },
    );
    expect(numbersOf(written)).toEqual(upTo(200).filter((n) => n !== 3 && n !== 4));
    expect(written.filter(({ worker }) => worker.startsWith(`${process.pid}/`)).length).toBe(
      kind === 'threads' ? 198 : 0,
    );
    expect(logs).toEqual([expect.stringMatching(/^module: a record was rejected: .*three is bad/)]);
    expect(counts[1]).toMatchObject({ emitted: 198, filtered: 1, rejected: 1 });
  });

  it('gives back every value as it was, and keeps a rejected one so', async () => {
    const input = [2, 3].map((n) => ({
      n,
      bytes: Buffer.from([0, 255]),
      at: [spelled(new Date(0), '1970-01-01T00:00:00.000001')],
      exact: new ExactNumber('0.1000000000000000001'),
      doc: '123',
    }));
    markAsJson(input[0], 'doc');
    const steps = [{ uses: 'module', with: { path: 'step.mjs' }, [kind]: 1 }];
    const { written, stats } = await runJob({ steps }, { input, files: { 'step.mjs': MODULE } });
    expect(toJson({ ...written[0], worker: undefined })).toBe(toJson(input[0]));
    expect([Buffer.isBuffer(written[0].bytes), isMarkedAsJson(written[0], 'doc')]).toEqual([
      true,
      true,
    ]);
    expect(lettersIn(stats.deadLetterFile)).toMatchObject([{ value: toJson(input[1]) }]);
  });

  it("counts a writer's retries against its rate_limit", async () => {
    let calls = 0;
    const server = createServer((_, response) => response.writeHead(503).end(String(++calls)));
    onTestFinished(() => void server.close());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const api = { type: 'http', base_uri: `http://127.0.0.1:${server.address().port}` };
    const step = {
      uses: 'http.write',
      with: { connection: 'api', endpoint: 'x', method: 'PUT', format: 'json' },
      [kind]: 2,
      retry: { attempts: 7, delay_ms: 0 },
      rate_limit: { limit: 2, per_ms: 3_600_000 },
    };
    const { job } = await prepareJob(
      { steps: [step] },
      { input: numbered(1), connections: { api } },
    );
    const run = await job.start();
    await expect.poll(() => calls).toBeGreaterThan(1);
    await expect(run.drain({ timeoutMs: 200 })).rejects.toThrow(/drain/);
    expect(calls).toBe(2);
  });

  it("runs a bulk writer there, in each key's order, and rejects single records", async () => {
    const database = join(tempDir(), 'test.db');
    const db = openSqlite(database);
    await db.schema
      .createTable('last')
      .addColumn('key', 'integer', (column) => column.primaryKey())
      .addColumn('n', 'integer', (column) => column.notNull())
      .execute();
    const input = upTo(100).map((n) => ({ key: n % 10, n: n === 50 ? null : n, extra: 1 }));
    const write = { connection: 'db', table: 'last', load_strategy: 'UPSERT', keys: ['key'] };
    const job = {
      input: { uses: 'test.read', with: { batch_size: 10 } },
      steps: [{ uses: 'relational.write', with: write, [kind]: 2, shard_by: by('key') }],
    };
    const { logs, written } = await runJob(job, {
      input,
      connections: { db: { type: 'sqlite', database } },
    });
    const rows = await db
      .selectFrom('last')
      .selectAll()
      .execute()
      .finally(() => db.destroy());
    expect([sorted(numbersOf(rows)), written.length]).toEqual([upTo(10).map((n) => 90 + n), 99]);
    expect(logs).toEqual([
      expect.stringMatching(/no column.*extra/),
      expect.stringMatching(/rejected.*NOT NULL/),
    ]);
  });
});

it('a writer in a thread makes its table with the types that the source has declared', async () => {
  const folder = tempDir();
  const [file, database] = [join(folder, 'in.parquet'), join(folder, 'test.db')];
  const save = { uses: 'parquet.write', with: { file, columns: { n: 'int32' } } };
  await runJob({ steps: [save] }, { input: [{ n: null }] });
  const write = { connection: 'db', table: 'made', create_table: true };
  await runJob(
    {
      input: { uses: 'parquet.read', with: { file } },
      steps: [{ uses: 'relational.write', with: write, threads: 1 }],
    },
    { connections: { db: { type: 'sqlite', database } } },
  );
  const db = openSqlite(database);
  onTestFinished(() => db.destroy());
  const { rows } = await sql`select type from pragma_table_info('made')`.execute(db);
  expect(rows).toEqual([{ type: expect.stringMatching(/int/i) }]);
});
