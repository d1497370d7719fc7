// Runs what is built in dist/ where stock operators are hard or impossible to tell apart.
import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { root } from '../docs/manual.js';
import { tempDir } from '../support/temp-dir.js';
import { expectRefused, expectSafe, LOADS, paidOrders } from './outcomes.js';

const count = 2000;

/** Also checks that the run has left `Error` as it found it. */
async function outcomesOf({ flags = [], ...engine }, ...plays) {
  const args = [...flags, join(root, 'spec/stock/engine.js'), JSON.stringify({ ...engine, plays })];
  const limits = { maxBuffer: 2 ** 26, timeout: 50_000 };
  const { stdout } = await promisify(execFile)(process.execPath, args, limits);
  const { outcomes, untouched } = JSON.parse(stdout);
  expect(untouched).toEqual({ prepareStackTrace: true, stackTraceLimit: true });
  return outcomes;
}

describe('operators from a second copy of RxJS', () => {
  function secondCopy() {
    const rxjsPath = join(tempDir(), 'rxjs');
    for (const part of ['package.json', 'dist/cjs']) {
      cpSync(join(root, 'node_modules/rxjs', part), join(rxjsPath, part), { recursive: true });
    }
    return { rxjsPath };
  }

  it.each(LOADS)('are refused with ack before any read, with the cure: $shape', async (load) => {
    const [outcome] = await outcomesOf(secondCopy(), load);
    expectRefused(outcome, /second copy of RxJS.*npm dedupe/);
  });

  it.each(LOADS)('give the right values without ack: $shape', async ({ shape }) => {
    const [outcome] = await outcomesOf(secondCopy(), { shape, count, hasAck: false });
    const { state, error, saved } = outcome;
    expect({ state, error }).toEqual({ state: 'done' });
    expect(saved.toSorted((a, b) => a.id - b.id)).toEqual(paidOrders(count));
  });

  it('are accepted after the last sink', async () => {
    const [outcome] = await outcomesOf(secondCopy(), { shape: 'afterSink', count });
    expectSafe(outcome, { count });
    expect(outcome.results).toEqual([500, 500, 500, 300]);
  });
});

describe.each(['stackTraceLimit is fixed at 0', 'prepareStackTrace is fixed to give no text'])(
  'where %s',
  (change) => {
    it('stock operators are refused with ack before any read, with the cure', async () => {
      const outcomes = await outcomesOf({ change }, ...LOADS);
      expect(outcomes).toHaveLength(LOADS.length);
      for (const outcome of outcomes) expectRefused(outcome, /no stack traces.*use a stage/);
    });

    it('stock operators give the right values without ack', async () => {
      const play = { shape: 'bufferCount', count, hasAck: false };
      const [{ state, error, saved }] = await outcomesOf({ change }, play);
      expect({ state, error, saved }).toEqual({ state: 'done', saved: paidOrders(count) });
    });

    it.each(['stages', 'afterSink'])('a pipeline of stages works: %s', async (shape) => {
      const [outcome] = await outcomesOf({ change }, { shape, count });
      expectSafe(outcome, { count });
    });
  },
);

const TEXT = 'stacks come only as text';
const OWN = 'the program has its own prepareStackTrace and stackTraceLimit';

const ENGINES = [
  ['under --enable-source-maps', { flags: ['--enable-source-maps'] }],
  [`where ${TEXT}`, { change: TEXT }],
  [`where ${TEXT}, with source maps`, { change: TEXT, flags: ['--enable-source-maps'] }],
  [`where ${OWN}`, { change: OWN }],
];
/** It fixes stackTraceLimit at 10. */
const FROZEN = ['under --frozen-intrinsics', { flags: ['--frozen-intrinsics'] }];

describe('stock operators are bounded and acknowledge nothing early', () => {
  it.each([...ENGINES, FROZEN])('%s', async (_, engine) => {
    const outcomes = await outcomesOf(engine, ...LOADS);
    LOADS.forEach((load, index) => expectSafe(outcomes[index], load));
  });
});

describe('toArray is refused by name before any read', () => {
  it.each(ENGINES)('%s', async (_, engine) => {
    const [outcome] = await outcomesOf(engine, { shape: 'toArray', count });
    expectRefused(outcome, /toArray.*Move it after the last sink/);
  });
});

describe('a buffer made of switchScan and filter is refused before any read', () => {
  it.each(ENGINES)('%s', async (_, engine) => {
    const [outcome] = await outcomesOf(engine, { shape: 'switchScan', count: 10 });
    expect(outcome.ackedEarly).toEqual([]);
    expectRefused(outcome, /passed a scan.*use batch/);
  });
});

it.each(['toArray', 'switchScan'])(
  'a stack too short to tell %s from its like has it refused before any read',
  async (shape) => {
    const [outcome] = await outcomesOf(FROZEN[1], { shape, count: 10 });
    expectRefused(outcome, /too short.*Allow stack traces/);
  },
);
