import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import * as sluice from 'rx-sluice';
import { EMPTY, filter, of, range, tap } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { deferred } from '../../../support/flow.js';

const { batch, generate, lockstep, parallel, queue, run, sequential, shard, sink, start } = sluice;
const same = (value) => value;

const instantStages = [
  ['sequential', sequential(same)],
  ['an async sequential', sequential(async (n) => n)],
  ['lockstep', lockstep(same, of)],
  ['ordered parallel', parallel(same, { ordered: true })],
  ['shard on one key', shard(() => 1, same)],
  ['batch', batch({ size: 1 })],
  ['queue', queue({ capacity: 50_000 })],
  ['sink', sink(same)],
];

describe('rule 8', () => {
  it.each(instantStages)('the stack does not grow with a queue in %s', async (_, stage) => {
    const release = deferred();
    const depths = new Set();
    const first = sequential((n) => (n === 0 ? release.promise : n));
    const measure = tap(() => depths.add(new Error().stack.split('\n').length));
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 1000;
    const done = run(range(500).pipe(first, stage, measure));
    release.resolve(0);
    await done.finally(() => (Error.stackTraceLimit = stackTraceLimit));
    expect(Math.max(...depths)).toBeLessThan(100);
  });

  it.each([
    ...instantStages,
    ['a filter that drops all', filter(() => false)],
    ['a handler with no results', sequential(() => EMPTY)],
  ])('timers run beside an endless source and %s', async (_, stage) => {
    const handle = start(generate(same).pipe(stage));
    setTimeout(handle.drain, 1);
    expect((await handle.done).state).toBe('done');
  });
});

describe('a process', () => {
  async function outputOf(program, ...flags) {
    const source = `import * as s from 'rx-sluice'; ${program}`;
    const args = [...flags, '--input-type=module', '--eval', source];
    return (await promisify(execFile)(process.execPath, args, { timeout: 30_000 })).stdout.trim();
  }

  it('stays alive while a rate limit waits, and exits without sitting out any timer', async () => {
    const program = `
      const stats = await s.run(s.pull([1, 2, 3]).pipe(
        s.rateLimit({ limit: 1, perMs: 20 }),
        s.parallel(async (n) => n, { timeoutMs: 3.6e6, rateLimit: { limit: 9, perMs: 3.6e6 } }),
        s.batch({ maxWaitMs: 3.6e6 }),
      ));
      console.log(stats.stages[2].emitted);`;
    expect(await outputOf(program)).toBe('3');
  });

  it('rule 7: exits after an abort, whatever was waiting', async () => {
    const program = `
      const handle = s.start(s.generate(Number).pipe(
        s.rateLimit({ limit: 1, perMs: 3.6e6 }),
        s.parallel(() => {
          setImmediate(handle.abort);
          throw new Error();
        }, { retry: { delayMs: 3.6e6 } }),
      ));
      await handle.done.catch((error) => console.log(error.name));`;
    expect(await outputOf(program)).toBe('AbortError');
  });

  it('forgets idle keys while another stays busy', async () => {
    const program = `
      const seen = [];
      let release;
      const input = async function* () {
        yield 'busy';
        for (let n = 0; n < 20000; n++) yield seen[seen.push(new WeakRef(Symbol())) - 1].deref();
        await new Promise(setImmediate);
        gc();
        console.log(seen.filter((ref) => ref.deref()).length);
        release();
      };
      const handle = (key) => key === 'busy' && new Promise((resolve) => (release = resolve));
      await s.run(s.pull(input).pipe(s.shard((key) => key, handle)));`;
    expect(Number(await outputOf(program, '--expose-gc'))).toBeLessThan(1100);
  });

  it('keeps no finished record, and few idle keys, while the run goes on', async () => {
    const program = `
      const [records, keys] = [[], []];
      const watch = (seen, value) => (seen.push(new WeakRef(value)), value);
      const input = async function* () {
        for (let n = 0; n < 20000; n++) yield watch(records, { key: watch(keys, Symbol()) });
        await new Promise(setImmediate);
        gc();
        console.log(...[records, keys].map((seen) => seen.filter((ref) => ref.deref()).length));
      };
      await s.run(s.pull(input, { ack() {} }).pipe(
        s.shard(({ key }) => key, async () => watch(records, {}), { concurrency: 4, timeoutMs: 9999 }),
        s.discard(),
      ));`;
    const [records, keys] = (await outputOf(program, '--expose-gc')).split(' ').map(Number);
    expect(records).toBeLessThan(20);
    expect(keys).toBeLessThan(1100);
  });
});
