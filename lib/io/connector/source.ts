import { defer, type Observable } from 'rxjs';
import type { Log } from '../../base/log.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import { createSource, type SourceOptions } from '../../kernel/flow/source.js';
import { stageOperator } from '../../kernel/flow/stage.js';
import { lagGauge } from '../../kernel/meters/lag.js';
import { RechunkStage, type Delivery, type StreamSourceOptions } from './rechunk.js';

/** What a connector is given for one subscription. */
export interface SourceContext {
  /** The source's name, for errors. */
  readonly name: string;
  /** The run's. */
  readonly log: Log;
  /** Does what `onError` says with input that is no record, and counts it. Await it, then go on. */
  readonly reject: <V>(value: V, error: unknown, onError: OnError<V> | undefined) => Promise<void>;
}

/** One subscription's dealings with a system. The hooks are those of `pull`. */
export interface Feed<D> extends Omit<SourceOptions<D>, 'name'> {
  /** Read on demand. The signal fires when the source closes, after the last acknowledgement. */
  readonly read: (signal: AbortSignal) => AsyncIterable<D>;
}

/** A source of batches of exactly `batchSize`, whatever the size of its system's deliveries. */
export function connectorSource<D extends Delivery<unknown>>(
  kind: string,
  options: StreamSourceOptions,
  open: (context: SourceContext) => Feed<D>,
): Observable<D['records'][number][]> {
  const { name = kind } = options;
  return defer(() => {
    let stage: RechunkStage<D['records'][number]>;
    const reject: SourceContext['reject'] = async (value, error, onError = 'fail') => {
      // Input that was read ahead of the end comes again, and must not be dead-lettered twice.
      if (stage.outlet.isStopped) throw error;
      stage.outlet.member.noteFailure(error);
      if (onError === 'fail') throw error;
      if (onError !== 'skip') await onError({ value, error, stage: name, attempts: 1 });
    };
    const deliveries = defer(() => {
      const { read, lag, ...hooks } = open({ name, reject, log: stage.outlet.member.run.log });
      stage.lag = lag && lagGauge(lag);
      return createSource(read, hooks);
    });
    return deliveries.pipe(
      stageOperator<Delivery<unknown>, D['records'][number][]>(
        (subscriber) => (stage = new RechunkStage(subscriber, name, options)),
      ),
    );
  });
}
