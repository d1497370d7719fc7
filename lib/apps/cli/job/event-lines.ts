import type { RunEvent } from '../../../base/events.js';
import { reasonOf } from '../../../base/reason.js';
import type { Level, Logger } from '../terminal/logger.js';

const LINES: Record<RunEvent['type'], readonly [Level, string]> = {
  retry: ['info', 'tries again'],
  outage: ['warn', 'fails at every attempt'],
  // At the level of its outage, so that no log has the one without the other.
  recovery: ['warn', 'goes on'],
  'dead-letter': ['warn', 'rejected a record'],
  failure: ['error', 'failed'],
};

/** Leaves out the record and the error's own fields, which may hold secrets. */
export function logEvent(log: Logger, event: RunEvent): void {
  const { type, stage, run } = event;
  const { attempt, delayMs, afterMs, record } = event as Record<string, unknown>;
  const error = 'error' in event ? reasonOf(event.error) : undefined;
  const [level, words] = LINES[type];
  const fields = { job: run, event: type, stage, error, attempt, delayMs, afterMs, record };
  log.with(fields)[level](`${stage || run} ${words}${error === undefined ? '.' : `: ${error}`}`);
}
