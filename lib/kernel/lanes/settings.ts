import { roomFor } from '../flow/inlet.js';
import type { Key } from '../../base/key.js';
import type { StageSettings } from '../flow/stage.js';
import { Gate } from '../../strategies/rate/gate.js';
import { mostOf, type Concurrency } from './adaptive.js';
import type { Carrier } from './carriers.js';
import type { Handler, HandlerOptions } from './handler.js';
import type { LanePolicy } from './lane.js';
import type { Line } from './lines.js';

/** What tells `sequential`, `parallel`, `shard` and sinks apart. */
export interface Strategy<T, R> {
  readonly concurrency: Concurrency;
  /** Its concurrency may be changed in a live run. */
  readonly isTunable?: boolean;
  readonly carrier: () => Carrier<T, R>;
  /** Results leave in the order in which their items started. */
  readonly isOrdered?: boolean;
  /** First come, first served by default. */
  readonly line?: () => Line<T>;
  /** The keys of a value, to name a hot one. */
  readonly keysOf?: (value: T) => readonly Key[];
  /** The key that the line gives an item is the number of its lane. */
  readonly isPinned?: boolean;
  /** How many records may wait by default. */
  readonly lookAhead?: number;
}

export interface LaneStageSettings<T, R> extends StageSettings, Strategy<T, R> {
  readonly policy: LanePolicy<T, R>;
}

/** The settings of an operator with a handler. Make them once, since they hold its rate limit. */
export function laneSettings<T, R>(
  kind: string,
  handler: Handler<T, R>,
  options: HandlerOptions<T, never>,
  strategy: Strategy<T, R>,
): LaneStageSettings<T, R> {
  const { name = kind, prefetch, rateLimit, retry, timeoutMs, onError = 'fail' } = options;
  const { lookAhead = 16 } = strategy;
  const concurrency = mostOf(strategy.concurrency);
  const gate = rateLimit && new Gate(name, rateLimit);
  const room = roomFor(prefetch, Math.max(lookAhead, 2 * concurrency), Math.max(2, concurrency));
  // A keyed stage needs all its room, to see past a busy key.
  const mayRunLow = prefetch === undefined && !strategy.line;
  return {
    ...strategy,
    name,
    room: mayRunLow ? { ...room, refillAt: room.capacity / 2 } : room,
    policy: { name, handler, gate, retry, timeoutMs, onError },
  };
}
