import { roomFor } from '../../kernel/flow/room.js';
import { mostOf } from '../../kernel/lanes/adaptive.js';
import type { Handler } from '../../kernel/lanes/handler.js';
import type { LaneStageSettings, Strategy } from '../../kernel/lanes/settings.js';
import { StagePause } from '../../kernel/lanes/stage-pause.js';
import { RateGate } from '../rate/gate.js';
import type { HandlerOptions } from './options.js';

/** The settings of an operator with a handler. Make them once, since they hold its rate limit. */
export function laneSettings<T, R>(
  kind: string,
  handler: Handler<T, R>,
  options: HandlerOptions<T, never, R>,
  strategy: Strategy<T, R>,
): LaneStageSettings<T, R> {
  const { name = kind, prefetch, rateLimit, retry, timeoutMs, onError = 'fail' } = options;
  const { lookAhead = 16 } = strategy;
  const concurrency = mostOf(strategy.concurrency);
  const gate = rateLimit && new RateGate(name, rateLimit);
  const room = roomFor(prefetch, Math.max(lookAhead, 2 * concurrency), Math.max(2, concurrency));
  const openAtFirst = Math.min(room.capacity, Math.max(32, 2 * concurrency));
  return {
    ...strategy,
    name,
    room: prefetch === undefined ? { ...room, openAtFirst, mayRunLow: true } : room,
    policy: { name, handler, gate, pause: new StagePause(), retry, timeoutMs, onError },
  };
}
