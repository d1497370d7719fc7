import { timer, type Observable } from 'rxjs';
import { sequential } from '../../../../operators/sequential.js';
import { messageOf } from '../../../base/errors.js';
import type { Engine } from '../engine/engine.js';
import { prune } from '../engine/prune.js';
import { asWakeUps } from '../model/wake-ups.js';

const [SHORTEST_REST_MS, LONGEST_REST_MS] = [1000, 3_600_000];
/** A closing service waits for no more than this many. */
const AT_ONCE = 500;

/** Prunes at the start, and then ten times in each `retentionMs`, or every hour. */
export function runRetention(engine: Engine, retentionMs: number): Observable<unknown> {
  const restMs = Math.min(Math.max(retentionMs / 10, SHORTEST_REST_MS), LONGEST_REST_MS);
  const options = { olderThanMs: retentionMs, limit: AT_ONCE };

  async function sweep(): Promise<void> {
    try {
      let instances = AT_ONCE;
      while (instances === AT_ONCE && !engine.isClosing) {
        ({ instances } = await prune(engine, options, 'retention'));
      }
    } catch (error) {
      if (engine.isClosing) return;
      engine.settings.log.warn(`Old instances could not be pruned: ${messageOf(error)}`);
    }
  }

  return timer(0, restMs).pipe(
    asWakeUps('wake-ups'),
    sequential(sweep, { name: 'prune', prefetch: 1 }),
  );
}
