import { join } from 'node:path';
import { openSqlite } from 'rx-sluice/sql';
import { describe, expect, it } from 'vitest';
import { sorted, upTo } from '../../../../support/flow.js';
import { runJob } from '../../../../support/jobs.js';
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
