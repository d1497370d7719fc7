// What the tests of MQTT and RabbitMQ share.
import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { pull, run, sink } from 'rx-sluice';
import { expect, onTestFinished } from 'vitest';
import { silentLog } from '../../lib/base/log.js';
import { eventually, started, totalIn } from './exact.js';
import { upTo } from './flow.js';
import { open, tempDatabase } from './sqlite.js';

export const numbered = (count, from = 0, more = {}) =>
  upTo(count).map((at) => ({ id: from + at, ...more }));

export const idsOf = (records) => records.map(({ id }) => id);

/** The ids in the order in which each first came. */
export const firstsOf = (records) => [...new Set(idsOf(records))];

export function noting() {
  const logs = [];
  return { logs, log: { ...silentLog, warn: (line) => logs.push(line) } };
}

/** Runs a source into `seen`. `before` is awaited for each batch. */
export function reading(source, before: (batch) => unknown = () => undefined, options = {}) {
  const [seen, { logs, log }] = [[], noting()];
  async function keep(batch) {
    await before(batch);
    for (const record of batch) seen.push(record);
  }
  return { seen, logs, run: started(source.pipe(sink(keep)), { log, ...options }) };
}

/** Runs batches into the sink that `make` gives, and gives its dead letters. */
export async function rejectsOf(batches, make) {
  const letters = [];
  await run(pull(batches).pipe(make({ onError: (letter) => void letters.push(letter) })));
  return letters.map(({ value, error }) => [value.id, error.message]);
}

/** Runs an example, and stops it with SIGTERM once `wait` is over. */
export async function runExample(file, env, wait) {
  const options = { env: { ...process.env, ...env } };
  const ran = promisify(execFile)(process.execPath, ['--import', 'tsx', file], options);
  await Promise.race([ran, wait()]).finally(() => ran.child.kill('SIGTERM'));
  expect((await ran).stderr).toBe('');
}

/** Kills a counting process a few times in the midst of its work, and expects an exact sum. */
export async function expectExactCounts(settings, add) {
  const [file, round] = [tempDatabase(), 400];
  const db = await open(file, []);
  function startCounter() {
    const script = new URL('../crash/queue-counter.js', import.meta.url);
    const child = fork(script, [JSON.stringify({ ...settings, file })], { execArgv: [] });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  }
  const moments = fc.sample(fc.nat(round - 1), { numRuns: 3, unbiased: true });
  for (const [turn, moment] of moments.entries()) {
    await add(numbered(round, turn * round));
    const child = startCounter();
    child.on('message', (id) => id === turn * round + moment && child.kill('SIGKILL'));
    expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
  }
  // Whatever comes again comes before this one.
  const total = moments.length * round + 1;
  await add(numbered(1, total - 1));
  const child = startCounter();
  await eventually(() => totalIn(db)).toBeGreaterThanOrEqual(total);
  child.send('drain');
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(await totalIn(db)).toBe(total);
}
