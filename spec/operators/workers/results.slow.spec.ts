import { existsSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { iterate, OptionError, start, workers } from 'rx-sluice';
import { NEVER, startWith } from 'rxjs';
import { describe, expect, test, vi } from 'vitest';
import { placeOf } from '../../../lib/base/key.js';
import { sorted, tracked, upTo } from '../../support/flow.js';
import { tempDir, tempFile } from '../../support/temp-dir.js';
import { idsOf, inline, KINDS, records, STEP, through } from './support.js';

const patiently = { timeout: 200_000 };

describe.each(KINDS)('in a %s', (kind) => {
  test('ordered results leave as their values came', async () => {
    const { results } = await through(records(1500, { 700: { ms: 60 } }), { kind, ordered: true });
    expect(idsOf(results)).toEqual(upTo(1500));
    expect(results[0].self.startsWith(`${process.pid}:`)).toBe(kind === 'thread');
  });

  test('a key stays with one worker, in order', async () => {
    const input = upTo(1500).map((id) => ({ id, key: id % 7 }));
    const { results } = await through(input, { kind, key: ({ key }) => key });
    for (const key of upTo(7)) {
      const own = (record) => record.key === key;
      expect(idsOf(results.filter(own))).toEqual(idsOf(input.filter(own)));
      expect(results.filter(own).every(({ worker }) => worker === placeOf(key, 2))).toBe(true);
    }
    expect(new Set(results.map(({ self }) => self)).size).toBe(2);
  });

  test('Buffers stay Buffers both ways, and other values what they were', async () => {
    const echo = {
      deep: [new Map([['bytes', Buffer.from('weir')]])],
      others: [new Uint8Array([1]), new Float64Array([0.5]), new Date(0), 1n, undefined],
    };
    const [result] = (await through([{ echo }], { kind, count: 1 })).results;
    expect(result.isBuffer).toBe(true);
    expect(result.echo).toStrictEqual(echo);
  });

  test('records packed behind a slow one go to the worker that is free', async () => {
    const file = join(tempDir(), 'passed');
    const input = records(3000, { 2000: { awaits: file }, 2001: { creates: file } });
    expect(sorted(idsOf((await through(input, { kind })).results))).toEqual(upTo(3000));
  });
});

test.each([undefined, () => 'one'])('small records share messages, with key %s', async (key) => {
  const post = vi.spyOn(Worker.prototype, 'postMessage');
  const { results } = await through(upTo(20_000), { key }, inline('export default (n) => n'));
  expect(sorted(results)).toEqual(upTo(20_000));
  expect(post.mock.calls.length).toBeLessThan(2000);
});

test('a lone record does not wait for company', async () => {
  const lone = NEVER.pipe(startWith({ id: 1 }), workers(STEP, { count: 1 }));
  const results = iterate(lone)[Symbol.asyncIterator]();
  expect((await results.next()).value.id).toBe(1);
  await results.return();
});

test('a step may give the same object again and again', async () => {
  const module = inline('const box = {}; export default (n) => Object.assign(box, { n })');
  const { results } = await through(upTo(500), { count: 1 }, module);
  expect(results.map(({ n }) => n)).toEqual(upTo(500));
});

test('stats() count workers, and few slow records are held', async () => {
  const awaits = join(tempDir(), 'never');
  const { source, log } = tracked(upTo(100).map((id) => ({ id, awaits })));
  const handle = start(source.pipe(workers(STEP, { count: 2, prefetch: 16 })));
  const expected = { name: 'workers', concurrency: 2, active: 2, queued: 18, received: 20 };
  await expect.poll(() => handle.stats().stages.at(-1), patiently).toMatchObject(expected);
  expect(log).toMatchObject({ read: 20, acked: [] });
  handle.abort();
  await expect(handle.done).rejects.toThrow('aborted');
});

test('count defaults to the available threads less two', async () => {
  const { stage } = await through([], { count: undefined }, fileURLToPath(STEP));
  expect(stage.concurrency).toBe(Math.max(1, availableParallelism() - 2));
});

test('rateLimit is charged for each record', async () => {
  const cost = vi.fn(() => 1);
  const { results } = await through(records(50), { rateLimit: { limit: 10, perMs: 5, cost } });
  expect(results).toHaveLength(50);
  expect(new Set(cost.mock.calls.map(([{ id }]) => id)).size).toBe(50);
});

test.each([
  ['', undefined],
  [', with key', () => 'same'],
])('rateLimit is charged only once a worker is free for the record%s', async (_, key) => {
  const [started, go] = ['started', 'go'].map((name) => join(tempDir(), name));
  const cost = vi.fn(() => 1);
  const input = records(40, { 20: { creates: started, awaits: go } });
  const done = through(input, { count: 1, key, rateLimit: { limit: 1000, perMs: 1, cost } });
  await vi.waitFor(() => expect(existsSync(started)).toBe(true), patiently);
  const charged = Math.max(...cost.mock.calls.map(([{ id }]) => id));
  writeFileSync(go, '');
  expect([charged, idsOf((await done).results)]).toEqual([20, upTo(40)]);
});

test('a CommonJS module works, at a path with odd characters', async () => {
  const code = 'let by; exports.setup = (data) => (by = data); exports.default = (n) => n * by;';
  const { results } = await through([2], { count: 1, data: 21 }, tempFile('a #1%.cjs', code));
  expect(results).toEqual([42]);
});

test('a relative path is refused, with the cure', () => {
  expect(() => workers('./step.js')).toThrow(OptionError);
  expect(() => workers('./step.js')).toThrow('import.meta.url');
});
