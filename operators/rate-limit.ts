import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkOptions } from '../lib/base/options.js';
import { atAnyPace, roomFor } from '../lib/kernel/flow/room.js';
import { stageOperator, stageRules, type StageOptions } from '../lib/kernel/flow/stage.js';
import { LOOK_AHEAD } from '../lib/kernel/lanes/lines.js';
import { RateGate } from '../lib/strategies/rate/gate.js';
import { rateLimitRules, type RateLimit } from '../lib/strategies/rate/options.js';
import { RateLimitStage } from '../lib/strategies/rate/rate-limit-stage.js';

export interface RateLimitOptions<T> extends RateLimit<T>, StageOptions {}

/**
 * Lets at most `limit` values pass in every window of `perMs`, in order for each key.
 * To guard a service, use the `rateLimit` option of the stage that calls it: values that have
 * passed here can still pile up in the next queue, and retries do not come through here again.
 *
 * It holds `prefetch` values: 16, or with `key` 1,000, so that a key at its limit delays no other.
 */
export function rateLimit<T>(options: RateLimitOptions<T>): MonoTypeOperatorFunction<T> {
  checkOptions('rateLimit', options, { ...stageRules, ...rateLimitRules });
  const { name = 'rateLimit', prefetch, key } = options;
  const gate = new RateGate(name, options);
  const settings = {
    name,
    room: key ? atAnyPace(roomFor(prefetch, LOOK_AHEAD)) : roomFor(prefetch),
  };
  return stageOperator((subscriber) => new RateLimitStage(subscriber, settings, gate));
}
