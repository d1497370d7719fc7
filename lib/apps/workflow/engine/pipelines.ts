// The ways into the engine and out of it.
import { map, retry, timer, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { sink } from '../../../../sinks/sink.js';
import { messageOf } from '../../../base/errors.js';
import { warn } from '../../../base/warn.js';
import type { AddressedOrder, Report, WorkflowBroker } from '../model/messages.js';
import type { Engine } from './engine.js';
import type { Outbox } from './outbox.js';
import { BROKER } from './post.js';
import { pulse } from './upkeep.js';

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
): Record<'reports' | 'orders' | 'ticks', Observable<unknown>> {
  const { serviceId: service, beatMs } = engine.settings;
  const ticks$ = pulse(beatMs, 'ticks').pipe(
    map((): readonly Report[] => [{ kind: 'tick', service, beatMs }]),
  );
  const lasting = <T>(): MonoTypeOperatorFunction<T> =>
    retry({
      delay(error) {
        if (engine.isClosing) throw error;
        warn(`Workflows are waiting for their broker: ${messageOf(error)}`);
        return timer(beatMs);
      },
    });
  return {
    reports: broker.reports().pipe(lasting(), toEngine(engine)),
    orders: outbox.deliver<AddressedOrder>(BROKER, broker.toWorkers()).pipe(lasting()),
    ticks: ticks$.pipe(broker.toServices(), lasting()),
  };
}
