import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as wait } from 'node:timers/promises';

export async function split(numbers, { emit }) {
  for (const number of numbers) await emit('number', number);
}

export const square = (number) => number ** 2;

export const gather = (input) => input;

export const readEnv = (name) => process.env[name];

export async function failOnce(input, { attempt, emit }) {
  await emit('number', attempt);
  if (attempt === 1) throw new Error('Not this time.');
}

export const die = () => process.kill(process.pid, 'SIGKILL');

/** Leaves a file in `dir` when it begins or is stopped, and ends when it finds `go` there. */
export async function hold(dir, { attempt, signal }) {
  signal.addEventListener('abort', () => writeFileSync(join(dir, `stopped-${attempt}`), ''));
  writeFileSync(join(dir, `began-${attempt}`), '');
  while (!existsSync(join(dir, 'go'))) await wait(20, undefined, { signal });
  return attempt;
}

export function chat(input, { log }) {
  log.warn('Few rows');
  console.log(`The key is ${process.env.SLUICE_ATTEMPT_KEY}`);
  throw new Error('No rows');
}
