import type { MonoTypeOperatorFunction } from 'rxjs';
import {
  callable,
  checkOptions,
  milliseconds,
  oneOf,
  whole,
  type Rules,
} from '../lib/base/options.js';
import { onErrorRule } from '../lib/kernel/flow/on-error.js';
import { stageOperator, stageRules } from '../lib/kernel/flow/stage.js';
import { QueueStage, type QueueOptions } from '../lib/strategies/queueing/queue-stage.js';

const rules: Rules<QueueOptions<never>> = {
  ...stageRules,
  capacity: whole(1),
  overflow: oneOf('wait', 'drop-oldest', 'drop-newest', 'error'),
  priority: callable,
  offerTimeoutMs: milliseconds(0),
  onError: onErrorRule,
  onDrop: callable,
};

/**
 * An explicit queue, to absorb bursts, shed load or put urgent items first. Drops are counted in
 * `stats()`, and acknowledged.
 *
 * It holds `capacity` items, and `prefetch` more (1) that wait for room.
 */
export function queue<T>(options: QueueOptions<T> = {}): MonoTypeOperatorFunction<T> {
  checkOptions('queue', options, rules);
  return stageOperator((subscriber) => new QueueStage(subscriber, options));
}
