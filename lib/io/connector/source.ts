import type { Observable } from 'rxjs';
import type { Log } from '../../base/log.js';
import type { Outage } from '../../base/outage.js';
import { applyTuning } from '../../kernel/flow/controls.js';
import { sentBy, type OnError } from '../../kernel/flow/on-error.js';
import { Flow } from '../../kernel/stock/flow.js';
import { declareTypes, type ValueType } from '../values/value-type.js';
import { BatchSource, type Delivery, type DeliveryHooks } from './batch-source.js';
import { idMaker, withOwnIds } from './own-ids.js';
import type { StreamSourceOptions } from './options.js';

/** What a connector is given for one subscription. */
export interface SourceContext {
  /** The source's name, for errors. */
  readonly name: string;
  /** The run's. */
  readonly log: Log;
  /** Give it to `retrying`, which then logs an outage, and waits it out if the run is endless. */
  readonly outage: Outage;
  /** How many records to ask for in the next read: at most `batchSize`, a few MiB and seconds of work. */
  readonly wanted: () => number;
  /** Whether its subscriber has gone. It closes only once what it has emitted is settled. */
  readonly hasStopped: () => boolean;
  /** The run has a `tracer`. */
  readonly isTraced: () => boolean;
  /** It reads for one record of another source, within an operator such as `concatMap`. */
  readonly isInner: () => boolean;
  /** Once `read` is iterated: the run has a store, which has a record of what this source has delivered. */
  readonly hasStore: () => boolean;
  /** Once `read` is iterated: the position that the store has for a partition. Go on after it. */
  readonly position: (partition?: string) => Promise<string | undefined>;
  /**
   * Its partitions have changed, and none of its deliveries is under way. Await this before it asks for
   * positions: the run commits, and forgets what it has cached of the store.
   */
  readonly refresh: () => Promise<void>;
  /** Records wait in the queue of some stage of the run. */
  readonly hasQueues: () => boolean;
  /** Throws if a store needs the user's `id` of this record and that fails, so that its message can be rejected. */
  readonly checkId: (record: unknown) => void;
  /** Tells the run's sinks the types of the records' fields, before the first record. */
  readonly declare: (columns: Iterable<readonly [string, ValueType]>) => void;
  /** Does what `onError` says with input that is no record, and counts it. Await it, then go on. */
  readonly reject: <V>(value: V, error: unknown, onError: OnError<V> | undefined) => Promise<void>;
}

/** One subscription's dealings with a system. The hooks are those of `pull`. */
export interface Feed<D> extends DeliveryHooks<D> {
  /** Read on demand. The signal fires when the source closes, after the last acknowledgement. */
  readonly read: (signal: AbortSignal) => AsyncIterable<D>;
}

/** A source of batches of `batchSize`, whatever the size of its system's deliveries. */
export function connectorSource<D extends Delivery<unknown>>(
  kind: string,
  options: StreamSourceOptions & { readonly onError?: OnError<never> },
  open: (context: SourceContext) => Feed<D>,
): Observable<D['records'][number][]> {
  const { name = kind } = options;
  const idOf = options.id && idMaker(name, options.id);
  return new Flow((subscriber) => {
    if (subscriber.closed) return;
    const source = new BatchSource<D['records'][number], D>(subscriber, name, options);
    const { outlet } = source;
    const { member } = outlet;
    subscriber.add(outlet.stop);
    applyTuning(member.watched, member.tuned);
    const reject: SourceContext['reject'] = async (value, error, onError = 'fail') => {
      // Input that was read ahead of the end comes again, and must not be dead-lettered twice.
      if (outlet.isStopped) throw error;
      member.noteFailure(error, value, onError);
      if (onError === 'fail') throw error;
      if (onError !== 'skip')
        await onError(sentBy(outlet, { value, error, stage: name, attempts: 1 }));
    };
    const declare: SourceContext['declare'] = (columns) => {
      declareTypes(member.run, columns);
    };
    const context: SourceContext = {
      name,
      reject,
      declare,
      log: member.run.log,
      outage: member.outage,
      wanted: () => source.wanted,
      hasStopped: () => outlet.isStopped,
      isTraced: () => member.run.tracing !== undefined,
      isInner: () => source.isInner,
      hasStore: () => source.hasStore,
      position: (partition = '') => source.position(partition),
      refresh: () => source.refresh(),
      hasQueues: () => [...member.run.members].some(({ counters }) => counters.queued > 0),
      checkId(record) {
        if (source.hasStore) idOf?.(record);
      },
    };
    source.openWith(() => {
      const feed = withOwnIds(open(context), context, options);
      return { input: feed.read, hooks: { isOngoing: feed.ack !== undefined, ...feed } };
    });
  });
}
