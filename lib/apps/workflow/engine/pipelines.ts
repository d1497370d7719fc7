// The pipelines that feed the engine, and that carry off what it sends.
import {
  interval,
  map,
  merge,
  NEVER,
  retry,
  switchMap,
  tap,
  timer,
  type MonoTypeOperatorFunction,
  type Observable,
} from 'rxjs';
import { sequential } from '../../../../operators/sequential.js';
import { sink } from '../../../../sinks/sink.js';
import { wallTime } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import type { Contact } from '../model/contact.js';
import type { AddressedOrder, Report, WorkflowBroker } from '../model/messages.js';
import { asWakeUps } from '../model/wake-ups.js';
import { readMeta } from '../store/migrate.js';
import type { Engine } from './engine.js';
import { takeOwnBeat } from './liveness.js';
import type { Outbox } from './outbox.js';
import { BROKER } from './settings.js';
import type { Waits } from './waits.js';

/** Batches that arrive during a transaction all go into the next. */
const BATCHES_IN_A_ROUND = 64;

export const toEngine = (engine: Engine): MonoTypeOperatorFunction<readonly Report[]> =>
  sink<readonly Report[]>((reports) => engine.take(reports), {
    name: 'engine',
    concurrency: BATCHES_IN_A_ROUND,
  });

export function brokerPipelines(
  broker: WorkflowBroker,
  engine: Engine,
  outbox: Outbox,
  contact: Contact,
): Record<'reports' | 'orders' | 'ticks', Observable<unknown>> {
  const { serviceId: service, beatMs, log } = engine.settings;
  const ticks$ = interval(beatMs).pipe(
    asWakeUps('ticks'),
    map((): readonly Report[] => [{ kind: 'tick', service, beatMs }]),
  );
  const lasting = <T>(): MonoTypeOperatorFunction<T> =>
    retry({
      delay(error) {
        if (engine.isClosing) throw error;
        log.warn(`Workflows are waiting for their broker: ${messageOf(error)}`);
        return timer(beatMs);
      },
    });
  return {
    reports: broker.reports().pipe(lasting(), toEngine(engine)),
    orders: outbox.deliver<AddressedOrder>(BROKER, broker.toWorkers()).pipe(lasting()),
    ticks: ticks$.pipe(
      tap(contact.asked),
      broker.toServices(),
      tap({ next: contact.answered, error: contact.failed }),
      lasting(),
    ),
  };
}

/** How soon another service's changes are seen. While there are none, a look reads one row. */
const POLL_MS = 100;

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

  return merge(interval(POLL_MS), beats$, deadlines$).pipe(
    asWakeUps('wake-ups'),
    sequential(step, { name: 'upkeep', prefetch: 1 }),
  );
}
