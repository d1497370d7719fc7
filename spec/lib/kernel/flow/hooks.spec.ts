// What a run tells its operator: events, health, errors and its ending.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Writable } from 'node:stream';
import pino from 'pino';
import { batch, generate, parallel, pull, sequential, shard, sink, start } from 'rx-sluice';
import { map, merge, mergeMap, Subject } from 'rxjs';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { after, never, stageOf, throwing, upTo } from '../../../support/flow.js';
import { elapse, play } from '../../../support/virtual-time.js';

const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
const itself = (value) => value;
const refused = new Error('connect ECONNREFUSED');
const downUntil = (ms) => () => (Date.now() < ms ? Promise.reject(refused) : after(1));
const retry = { attempts: 1000, maxDelayMs: 200 };

function started(pipeline, options = {}) {
  const events = [];
  const handle = start(pipeline, { onEvent: (event) => events.push(event), ...options });
  handle.done.catch(() => undefined);
  onTestFinished(() => handle.abort());
  return { ...handle, events, types: () => [...new Set(events.map(({ type }) => type))] };
}

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

describe('an outage', () => {
  const writing = (options = {}) => generate(itself).pipe(sink(downUntil(5000), options));

  it('is told, makes the run not ready after two seconds, and is diagnosed', async () => {
    const run = started(writing({ name: 'db', retry }), { name: 'orders' });
    await pass(1900);
    expect([run.health().ready, run.types()]).toEqual([true, ['retry']]);
    await pass(200);
    const outage = { since: 0, message: refused.message };
    expect(run.health()).toEqual({
      live: true,
      ready: false,
      stages: [
        { name: 'generate', ready: true },
        { name: 'db', ready: false, outage },
      ],
    });
    expect(run.stats()).toMatchObject({ errors: [{ stage: 'db' }], stages: [{}, { outage }] });
    expect(run.diagnose()).toEqual({
      stage: 'db',
      cause: 'outage',
      advice: expect.stringContaining('ECONNREFUSED'),
    });
    await pass(3500);
    expect([run.health().ready, run.types()]).toEqual([true, ['retry', 'outage', 'recovery']]);
    expect(run.events[0]).toMatchObject({ run: 'orders', stage: 'db', at: 0, attempt: 1 });
  });

  it('is told though the next attempt hangs', async () => {
    const write = (_, { attempt }) => (attempt === 1 ? Promise.reject(refused) : never());
    const run = started(pull([1]).pipe(sink(write, { retry })));
    await pass(2000);
    expect(run.types()).toEqual(['retry', 'outage']);
  });

  it('prints a line as it begins and as it ends, unless onEvent alone is given', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
    started(writing({ name: 'heard', retry }));
    started(writing({ retry }), { onEvent: undefined });
    await pass(6000);
    expect(warn.mock.calls.map(([line]) => line)).toEqual([
      'sink waits for its system, and tries again: connect ECONNREFUSED',
      'sink goes on, after 5 s.',
    ]);
  });

  it('goes to pino as it is', async () => {
    const lines = [];
    const write = (line, _, done) => done(void lines.push(JSON.parse(line)));
    started(writing({ retry }), { log: pino(new Writable({ write })) });
    await pass(2500);
    expect(lines).toMatchObject([{ level: 40, msg: expect.stringContaining('ECONNREFUSED') }]);
  });

  it('is also a stage that gives up on every record, until no more come', async () => {
    const input = new Subject();
    const run = started(input.pipe(parallel(throwing(refused), { onError: 'skip' })));
    const readyAfter = async (ms) => (input.next(1), await pass(ms), run.health().ready);
    expect(await readyAfter(60_000)).toBe(true);
    expect([await readyAfter(1500), await readyAfter(1500)]).toEqual([true, true]);
    expect([await readyAfter(1500), await readyAfter(11_000)]).toEqual([false, true]);
    expect(await readyAfter(1)).toBe(true);
  });

  it('is not one bad record among good ones', async () => {
    const handle = (n) => (n === 0 ? Promise.reject(refused) : after(10));
    const run = started(generate(itself).pipe(parallel(handle, { retry })));
    await pass(10_000);
    expect([run.health().ready, run.types()]).toEqual([true, ['retry']]);
  });
});

describe('errors', () => {
  const dns = (address) => new Error(`connect ECONNREFUSED ${address}`);
  it.each([
    [new TypeError('fetch failed', { cause: dns('a') }), 'fetch failed: connect ECONNREFUSED a'],
    [new AggregateError([dns('a'), dns('b')]), 'connect ECONNREFUSED a; connect ECONNREFUSED b'],
    [new Error('It broke: why', { cause: new Error('why') }), 'It broke: why'],
    [{ status: 503, code: 'BUSY', token: 'secret' }, 'code: BUSY, status: 503'],
    [{ token: 'secret' }, 'an object was thrown, with the fields token'],
    [new Error('x'.repeat(2000)), `${'x'.repeat(1000)}…`],
  ])('have their reason and their record: %#', async (error, message) => {
    const run = started(pull([{ id: 7 }]).pipe(parallel(throwing(error), { onError: 'skip' })));
    const { errors } = await elapse(run.done);
    expect(errors).toEqual([{ stage: 'parallel', at: 0, message, record: 'the record 7' }]);
    expect(run.events).toMatchObject([{ type: 'dead-letter', error, value: { id: 7 } }]);
  });

  const fail = throwing(refused);
  it.each([
    ['pull', () => pull(fail).pipe(sink(itself))],
    ['parallel', () => pull([1]).pipe(parallel(fail), sink(itself))],
    ['a stock operator before sink', () => pull([1]).pipe(map(fail), sink(itself))],
    ['a stock operator at the end', () => pull([1]).pipe(map(fail))],
    ['pull', () => pull([1], { ack: fail }).pipe(sink(itself))],
  ])('end a run in %s, which its stats say', async (place, pipeline) => {
    const run = started(pipeline());
    await pass(10);
    expect(run.stats().ending).toMatchObject({ place, message: refused.message });
    expect([run.health().live, run.types()]).toEqual([false, ['failure']]);
  });

  it('of onEvent are logged, and fail nothing', async () => {
    const log = { ...silentLog, error: vi.fn() };
    const pipeline = pull([1]).pipe(parallel(fail, { onError: 'skip' }));
    await play(pipeline, { log, onEvent: () => Promise.reject(new Error('mine')) });
    expect(log.error.mock.calls).toEqual([['onEvent failed: mine']]);
  });
});

describe('drainOn', () => {
  const slow = () => generate(itself).pipe(sequential((n) => after(1000, n)));

  it('drains at a signal, which makes the run not ready, and leaves no listener', async () => {
    const run = started(slow(), { drainOn: ['SIGUSR2', 'SIGHUP'] });
    const listeners = process.listenerCount('SIGUSR2');
    await pass(10);
    process.emit('SIGUSR2');
    process.emit('SIGUSR2');
    expect(run.health()).toMatchObject({ live: true, ready: false });
    expect((await elapse(run.done)).state).toBe('done');
    expect(process.listenerCount('SIGUSR2')).toBe(listeners - 1);
  });

  it('aborts at a second signal', async () => {
    const run = started(pull([1]).pipe(sink(never)), { drainOn: 'SIGUSR2' });
    for (const ms of [10, 2000]) await pass(ms).then(() => process.emit('SIGUSR2'));
    await expect(elapse(run.done)).rejects.toThrow('A second signal, SIGUSR2');
    expect(run.stats().ending.message).toContain('cut the drain short');
  });

  it('takes an AbortSignal, even one that has fired', async () => {
    expect((await play(slow(), { drainOn: AbortSignal.abort() })).state).toBe('done');
  });
});

describe('stats', () => {
  it('count the records in batches, and all latencies in buckets', async () => {
    const { stages } = await play(
      pull(upTo(7)).pipe(
        batch({ size: 3 }),
        sink(() => after(40)),
      ),
    );
    expect(stages.map((one) => [one.recordsIn, one.recordsOut])).toEqual(Array(3).fill([7, 7]));
    const { buckets, count, sumMs } = stages[2].latencyHistogram;
    const upToMs = (ms) => buckets.find(({ mostMs }) => mostMs === ms).count;
    expect([count, sumMs, upToMs(25), upToMs(50)]).toEqual([3, 120, 0, 3]);
  });

  it('have a row for each stage of merged pipelines, but one for those made for each record', async () => {
    const side = (concurrency) => generate(itself).pipe(parallel(never, { concurrency }));
    const run = started(merge(side(1), side(3)));
    run.tune('parallel#2', { concurrency: 5 });
    const slotsOf = (name) => stageOf(run.stats(), name).concurrency;
    expect([slotsOf('parallel'), slotsOf('parallel#2')]).toEqual([1, 5]);

    const inner = (n) => pull([n]).pipe(parallel(itself));
    expect((await play(pull(upTo(5)).pipe(mergeMap(inner)))).stages).toHaveLength(3);
  });
});

describe('order', () => {
  const writing = (before) =>
    generate(itself).pipe(
      before,
      batch({ size: 5 }),
      sink(() => after(50)),
    );
  const sharded = () => shard((n) => n % 7, itself);

  it.each([
    ['a shard', sharded],
    ['the source', () => itself],
  ])('of %s makes the advice name the key, with no settings', async (_, before) => {
    const run = started(writing(before()));
    await pass(3000);
    const advice = expect.stringMatching(/would break the order.*concurrency: \d+ and a key/);
    expect(run.diagnose()).toEqual({ stage: 'sink', cause: 'saturated', advice });
    expect(stageOf(run.stats(), 'sink').keepsOrder).toBe(true);
  });

  it('that a stage has promised cannot be tuned away', () => {
    const run = started(writing(sharded()));
    expect(() => run.tune('sink', { concurrency: 2 })).toThrow('would break the order');
  });

  it('that is gone already leaves the advice its settings', async () => {
    const run = started(writing(parallel(itself)));
    await pass(3000);
    expect(run.diagnose().settings.concurrency).toBeGreaterThan(1);
  });
});

it("a handler never runs in another record's AsyncLocalStorage context", async () => {
  vi.useRealTimers();
  const [storage, input, seen] = [new AsyncLocalStorage(), new Subject(), []];
  const note = async (n) => (seen.push(storage.getStore()), n);
  const run = storage.run('start', () => start(input.pipe(sequential(note), sink(note))));
  storage.run(1, () => input.next(1));
  run.pause();
  storage.run(2, () => input.next(2));
  storage.run('request', run.resume);
  input.complete();
  await run.done;
  storage.disable();
  expect(seen).toEqual(Array(4).fill('start'));
});
