import * as sluice from 'rx-sluice';
import { EMPTY } from 'rxjs';
import { expect, it } from 'vitest';

const { batch, lockstep, OptionError, parallel, pull, queue, rateLimit, shard, sink, start } =
  sluice;

it.each([
  [
    'parallel: concurrency takes a whole number from 1 to 100,000, but got 0.',
    () => parallel(Number, { concurrency: 0 }),
  ],
  [
    "shard: concurrency takes a whole number from 1 to 100,000, but got '4'.",
    () => shard(String, Number, { concurrency: '4' }),
  ],
  ['parallel: handler takes a function, but got an object.', () => parallel({ token: 'secret' })],
  ['parallel: options takes an object with', () => parallel(Number, 4)],
  [
    'lockstep: handler 2 takes a function, but got undefined.',
    () => lockstep(Number, undefined, Number),
  ],
  [
    'batch: there is no option maxWait. There are: name, prefetch, size,',
    () => batch({ maxWait: 5 }),
  ],
  [
    'sink: timeoutMs takes milliseconds from 1 to 2,147,483,647, but got Infinity.',
    () => sink(Number, { timeoutMs: Infinity }),
  ],
  [
    'sink: retry.attempts takes a whole number from 1 to 10,000,000, but got NaN.',
    () => sink(Number, { retry: { attempts: NaN } }),
  ],
  ['rateLimit: perMs takes milliseconds', () => rateLimit({ limit: 5 })],
  ["queue: overflow takes 'wait' or 'drop-oldest' or", () => queue({ overflow: 'drop' })],
  ['pull: input takes an iterable', () => pull(EMPTY)],
  ['start: pipeline takes an Observable, but got a promise.', () => start(Promise.resolve())],
])('rule 9: %s', (message, make) => {
  expect(make).toThrow(OptionError);
  expect(make).toThrow(message);
});

it('does not quote a URL that was given in place of a client or a store', () => {
  const url = 'redis://:sesame@127.0.0.1';
  const refusal = /takes .*, but got a string\.$/;
  expect(() => rateLimit({ limit: 1, perMs: 1, redis: url })).toThrow(refusal);
  expect(() => shard(String, Number, { state: url })).toThrow(refusal);
});
