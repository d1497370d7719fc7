import { interval, map, merge, NEVER, switchMap, tap, timer, type Observable } from 'rxjs';
import { queue } from '../../../../operators/queue.js';
import { sequential } from '../../../../operators/sequential.js';
import { untilDrain } from '../../../../operators/until-drain.js';
import { wallTime } from '../../../base/clock.js';
import { readMeta } from '../store/migrate.js';
import type { Engine } from './engine.js';
import { takeOwnBeat } from './liveness.js';
import type { Outbox } from './outbox.js';
import type { Waits } from './waits.js';

/** How soon another service's changes are seen. While there are none, a look reads one row. */
const POLL_MS = 100;

/** Emits each `everyMs`, and saves up only one while downstream is busy. */
export function pulse(
  everyMs: number,
  name: string,
  ...more: Observable<unknown>[]
): Observable<unknown> {
  return merge(interval(everyMs), ...more).pipe(
    untilDrain(),
    queue({ name, capacity: 1, overflow: 'drop-oldest' }),
  );
}

/** The transactions that no report or request asks for: beats, deadlines, and other services' changes. */
export function upkeep(engine: Engine, outbox: Outbox, waits: Waits): Observable<unknown> {
  const { beatMs } = engine.settings;
  const due = { beat: false, deadline: false, look: false };

  const beats$ = interval(beatMs).pipe(tap(() => (due.beat = true)));
  const deadlines$ = engine.commits$.pipe(
    tap(({ followsOthers }) => (due.look ||= followsOthers)),
    // A busy instance puts off its deadline in each transaction, and a beat will come long before.
    map(({ wakeAt }) => wakeAt - wallTime()),
    switchMap((ms) => (ms > beatMs ? NEVER : timer(ms))),
    tap(() => (due.deadline = true)),
  );

  async function step(): Promise<void> {
    const { beat, deadline } = due;
    due.beat = due.deadline = false;
    if (beat) {
      await engine.advance(async (unit) => {
        await takeOwnBeat(unit);
        await outbox.renewClaims(unit);
      });
    } else if (deadline || outbox.hasDelivered || (await isBehind())) await engine.advance();
    if (!due.look) return;
    due.look = false;
    await waits.look();
  }

  const isBehind = async (): Promise<boolean> =>
    (await engine.read(readMeta, true)).revision > engine.revision;

  return pulse(POLL_MS, 'wake-ups', beats$, deadlines$).pipe(
    sequential(step, { name: 'upkeep', prefetch: 1 }),
  );
}
