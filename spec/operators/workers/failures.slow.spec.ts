import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { TimeoutError, WorkerError } from 'rx-sluice';
import { describe, expect, test, vi } from 'vitest';
import { sorted, upTo } from '../../support/flow.js';
import { tempDir } from '../../support/temp-dir.js';
import { idsOf, inline, KINDS, notes, records, through } from './support.js';

const causes = (letters) =>
  Object.fromEntries(letters.map(({ value, error }) => [value.id, error.code ?? error.name]));

describe.each(KINDS)('in a %s', (kind) => {
  test('an error keeps its name, code, cause and stack', async () => {
    const options = { kind, count: 1, onError: 'fail' };
    const error = await through([{ act: 'throw' }], options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RangeError);
    expect(error).toMatchObject({ name: 'Far', code: 'E_FAR', message: 'too far' });
    expect(error.cause).toMatchObject({ code: 'E_INNER', message: 'the cause' });
    expect(error.stack).toContain('step.js');
  });

  test('a bad record of any sort fails alone, and costs no other an attempt', async () => {
    const bad = {
      500: { act: 'throw' },
      502: { act: 'unclonable' },
      504: { call() {} },
      900: { act: kind === 'thread' ? 'crash' : 'kill' },
      1400: { act: 'exit' },
      1900: { act: 'spin' },
      1902: { act: 'hang' },
    };
    const { results, letters, stage } = await through(records(2500, bad), {
      kind,
      timeoutMs: 1000,
    });
    expect(causes(letters)).toEqual({
      500: 'E_FAR',
      502: 'WORKER_CLONE',
      504: 'WORKER_CLONE',
      900: 'WORKER_DIED',
      1400: 'WORKER_DIED',
      1900: TimeoutError.name,
      1902: TimeoutError.name,
    });
    expect(sorted(idsOf(results))).toEqual(upTo(2500).filter((id) => !bad[id]));
    expect(stage).toMatchObject({ failed: 7, retried: 0, emitted: 2493 });
  });

  test.each([
    ['is missing', new URL('missing.js', import.meta.url), /missing\.js could not be loaded/],
    ['has no step', inline('export const step = 1'), /default export must be a function/],
    ['exits as it loads', inline('process.exit(4)'), /died \(exit code 4\) as it started/],
  ])('a module that %s fails the run, even with no input', async (_, module, message) => {
    await expect(through([], { kind, count: 1 }, module)).rejects.toThrow(message);
  });

  test('a failed setup fails the run, whatever retry and onError say, and only once', async () => {
    const { log, lines } = notes();
    const options = { kind, count: 1, retry: {}, onError: 'skip', data: { log, setup: 'throw' } };
    const error = await through(records(5), options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(WorkerError);
    expect(error).toMatchObject({ code: 'WORKER_START', cause: { code: 'E_FAR' } });
    expect(error.message).toBe('workers: setup() failed: too far');
    expect(lines()).toEqual(['setup 0']);
  });

  test('deaths and errors lose no record, and break no order', async () => {
    const fault = fc.record({
      id: fc.nat(299),
      act: fc.constantFrom('exit', 'throw', 'unclonable'),
      times: fc.constantFrom(1, Infinity),
    });
    const faultList = fc.uniqueArray(fault, { minLength: 1, maxLength: 4, selector: (f) => f.id });
    const check = async (faults, keys, ordered) => {
      const special = Object.fromEntries(faults.map((one) => [one.id, one]));
      const input = records(300, special).map((one) => ({ ...one, key: one.id % (keys || 1) }));
      const { log, lines } = notes();
      const { results, letters } = await through(input, {
        kind,
        ordered,
        key: keys ? ({ key }) => key : undefined,
        retry: { attempts: 2, delayMs: 2 },
        data: { log, notesCalls: true },
      });
      const isDoomed = ({ times }) => times === Infinity;
      const sound = input.filter((record) => !isDoomed(record));
      expect(sorted(letters.map(({ value }) => value.id))).toEqual(idsOf(input.filter(isDoomed)));
      expect(ordered ? idsOf(results) : sorted(idsOf(results))).toEqual(idsOf(sound));
      expect(results.filter(({ id, attempt }) => attempt !== (special[id] ? 2 : 1))).toEqual([]);
      for (const key of upTo(keys)) {
        const own = (record) => record.key === key;
        expect(idsOf(results.filter(own))).toEqual(idsOf(sound.filter(own)));
      }
      // No record runs before the last attempt of a failed one of its key.
      const calls = lines();
      for (const { id } of keys ? faults : []) {
        const next = calls.indexOf(`call ${id + keys}`);
        const earlier = calls.slice(0, next).filter((call) => call === `call ${id}`);
        if (next >= 0) expect(earlier.length).toBeGreaterThanOrEqual(2);
      }
    };
    const numRuns = Math.ceil(fc.readConfigureGlobal().numRuns / (kind === 'thread' ? 8 : 25));
    const keys = fc.constantFrom(0, 1, 5);
    await fc.assert(fc.asyncProperty(faultList, keys, fc.boolean(), check), { numRuns });
  }, 300_000);
});

test('time spent behind other records does not count toward timeoutMs', async () => {
  const slow = Object.fromEntries(upTo(15).map((nth) => [600 + nth, { ms: 100 }]));
  const { results } = await through(records(700, slow), { count: 1, timeoutMs: 1000 });
  expect(idsOf(results)).toEqual(upTo(700));
});

test('a record whose key fails goes to onError', async () => {
  const { results, letters } = await through(records(3), { key: ({ id }) => (id === 1 ? {} : id) });
  expect(sorted(idsOf(results))).toEqual([0, 2]);
  expect(causes(letters)).toEqual({ 1: 'OptionError' });
});

test('data that cannot be cloned fails the run', async () => {
  await expect(through([], { data: () => 1 })).rejects.toThrow(/could not be cloned/);
});

test('a result that arrives while this thread is busy has not timed out', async () => {
  const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  const creates = join(tempDir(), 'started');
  const awaits = `${creates}.go`;
  const ended = through([{ id: 0, creates, awaits }], { count: 1, timeoutMs: 1000 });
  await vi.waitFor(() => readFileSync(creates), { timeout: 200_000, interval: 100 });
  // From here the event loop comes to its timers before it reads any message.
  await new Promise(setImmediate);
  writeFileSync(awaits, '');
  block(1200);
  expect(idsOf((await ended).results)).toEqual([0]);
});

test('workers that die before they come to a record fail it, and do not loop', async () => {
  const module = inline(`
    import { parentPort } from 'node:worker_threads';
    export function setup() {
      parentPort.removeAllListeners('message').on('message', () => process.exit(5));
    }
    export default () => 1;
  `);
  const ended = through(records(2), { count: 1, onError: 'fail' }, module);
  await expect(ended).rejects.toThrow('workers: worker 0 died (exit code 5).');
});
