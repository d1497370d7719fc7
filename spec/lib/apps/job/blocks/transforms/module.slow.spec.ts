import { describe, expect, it } from 'vitest';
import { prepareJob, runJob } from '../../../../../support/jobs.js';

const jobOf = (options, step) => ({
  steps: [{ uses: 'module', with: { path: 'code/mine.mjs', ...options }, ...step }],
});
const run = (code, input, options = {}, step = {}) =>
  runJob(jobOf(options, step), { input, files: { [options.path ?? 'code/mine.mjs']: code } });

describe('the module block', () => {
  it('gives the function its options and a deep copy', async () => {
    const input = [{ box: { tags: ['a'] }, bytes: Buffer.from('a') }];
    const code = `export function tag(record, { options }) {
      record.box.tags.push(options.tag);
      record.bytes.fill('b');
      return record;
    }`;
    const { written } = await run(code, input, { export: 'tag', options: { tag: 'b' } });
    expect(written).toEqual([{ box: { tags: ['a', 'b'] }, bytes: Buffer.from('b') }]);
    expect(input).toEqual([{ box: { tags: ['a'] }, bytes: Buffer.from('a') }]);
  });

  it('takes one record, several or none, and rejects anything else', async () => {
    const results = [{ n: 1 }, [{ n: 2 }, { n: 3 }], null, [], undefined, 'text', [{ n: 4 }, 5]];
    const input = results.map((result) => ({ result, __$$opcode: 'u' }));
    const { written, counts, logs } = await run('export default async (r) => r.result', input);
    expect(written).toEqual([1, 2, 3].map((n) => ({ n, __$$opcode: 'u' })));
    expect(counts[1]).toMatchObject({ filtered: 2, rejected: 3 });
    expect(logs.join()).toContain('returned nothing');
  });

  it('rejects only the record that the function throws on', async () => {
    const code = 'module.exports = { read: (record) => ({ w: record.box.w }) };';
    const options = { path: 'mine.cjs', export: 'read' };
    expect((await run(code, [{}, { box: { w: 1 } }], options)).written).toEqual([{ w: 1 }]);
  });

  it('blames no record for a lost connection', async () => {
    const code = `export default () => {
      const cause = Object.assign(new Error('refused'), { code: 'ECONNREFUSED' });
      throw new TypeError('fetch failed', { cause });
    }`;
    const retry = { attempts: 2, delay_ms: 0 };
    await expect(run(code, [{}], {}, { retry })).rejects.toThrow('fetch failed');
  });

  it.each([
    ['threads', { isMainThread: false, isOurProcess: true }],
    ['processes', { isMainThread: true, isOurProcess: false }],
  ])('runs in %s', async (kind, expected) => {
    const code = `import { isMainThread } from 'node:worker_threads';
      export default (r) => ({ isMainThread, isOurProcess: r.pid === process.pid });`;
    const { written } = await run(code, [{ pid: process.pid }], {}, { [kind]: 1 });
    expect(written).toEqual([expected]);
  });

  it('loads TypeScript', async () => {
    const code = 'export default (record: { n: number }) => ({ n: record.n + 1 });';
    const { written } = await run(code, [{ n: 1 }], { path: 'mine.mts' }, { processes: 1 });
    expect(written).toEqual([{ n: 2 }]);
  });

  it('is passed by in a preview if it writes', async () => {
    const files = { 'code/mine.mjs': 'export default () => ({ called: true })' };
    const { job } = await prepareJob(jobOf({ writes: true }), { input: [{ n: 1 }], files });
    expect((await job.preview())[1]).toMatchObject({ isSkipped: true });
  });

  it.each([
    [{ path: 'gone.mjs' }, '', 'There is no file'],
    [{}, "throw new Error('no settings')", 'failed to load: no settings'],
    [{}, 'export default 5', "no function as 'default'"],
    [{ export: 'cleen' }, 'export const clean = () => null', "Did you mean 'clean'?"],
  ])('refuses %j with %j at start', async (options, code, message) => {
    const files = { 'code/mine.mjs': code };
    await expect(prepareJob(jobOf(options), { files })).rejects.toThrow(message);
  });
});
