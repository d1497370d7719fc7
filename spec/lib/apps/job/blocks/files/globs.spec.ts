import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { prepareJob, runJob } from '../../../../../support/jobs.js';

const files = { 'data/in/day=1/a.csv': 'id\n1\n', 'data/in/day=2/a.csv': 'id\n2\n"3\n' };
const reading = (options) => ({
  uses: 'files.read_csv',
  with: { file: 'in/**/*.csv', settle_ms: 0, ...options },
});

describe('a block that reads files', () => {
  it.each(['in/**/*.csv', 'in/'])('takes %s, and names the file of a bad row', async (file) => {
    const { written, logs } = await runJob({ input: reading({ file }) }, { files });
    expect(written).toEqual([
      { id: '1', day: '1' },
      { id: '2', day: '2' },
    ]);
    expect(logs).toEqual([expect.stringContaining('day=2/a.csv, line 3: a quote is not closed')]);
  });

  it('reads a file whose name only looks like a glob', async () => {
    const input = reading({ file: 'a [1].csv' });
    const { written } = await runJob({ input }, { files: { 'data/a [1].csv': 'id\n1\n' } });
    expect(written).toEqual([{ id: '1' }]);
  });

  it('reads only what is new with a checkpoint, which a preview leaves alone', async () => {
    const steps = [{ uses: 'files.write_jsonl', with: { file: 'out.jsonl' } }];
    const { job, dir, written } = await prepareJob(
      { input: reading({ checkpoint: true }), steps },
      { files },
    );
    await job.preview();
    expect(existsSync(join(dir, '.sluice'))).toBe(false);
    await (
      await job.start()
    ).done;
    writeFileSync(join(dir, 'data/in/b.csv'), 'id\n4\n');
    await (
      await job.start()
    ).done;
    expect(written.map(({ id }) => id)).toEqual(['1', '2', '4']);
    expect(readFileSync(join(dir, 'data/out.jsonl'), 'utf8').trim().split('\n')).toHaveLength(3);
    expect(readdirSync(join(dir, 'dead-letters/test'))).toHaveLength(1);
    await expect(job.start({ isEphemeral: true })).rejects.toThrow('would go with this container');
  });

  it('follows a folder, and goes on where it was in the next run', async () => {
    const input = reading({ follow: true, poll_ms: 2 });
    const { job, dir, written } = await prepareJob({ input }, { files });
    for (const [name, ids] of [
      ['b', '124'],
      ['c', '1245'],
    ]) {
      const run = await job.start();
      writeFileSync(join(dir, `data/in/${name}.csv`), `id\n${ids.at(-1)}\n`);
      await vi.waitFor(() => expect(written.map(({ id }) => id).sort()).toEqual([...ids]), 50_000);
      await run.drain();
    }
  });

  it('refuses a glob with no match, and one that matches its own output', async () => {
    await expect(runJob({ input: reading({ file: 'in/*.tsv' }) }, { files })).rejects.toThrow(
      'no file matches it',
    );
    const steps = [{ uses: 'files.write_csv', with: { file: 'in/out.csv' } }];
    await expect(prepareJob({ input: reading(), steps }, { files })).rejects.toThrow(
      'would read this file too',
    );
  });
});
