import { scheduled } from 'rx-sluice';
import { from, map, timer } from 'rxjs';
import { expect } from 'vitest';
import { taking, upTo } from '../../../support/flow.js';

/** A pipeline whose batches each need `needs` slots for `ms`. It emits an `x` for each. */
export const needing = (scheduler, needs, { batches = 1, ms = 3, at = 0, ...options } = {}) =>
  (at > 0
    ? timer(at).pipe(map(() => upTo(needs)))
    : from(upTo(batches).map(() => upTo(needs)))
  ).pipe(
    scheduled(scheduler, taking(ms), options),
    map(() => 'x'),
  );

export const expectIdle = (scheduler) =>
  expect(scheduler.stats()).toMatchObject({ partitionsInUse: 0, running: [], waiting: [] });
