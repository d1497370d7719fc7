import { mergeMap, type MonoTypeOperatorFunction } from 'rxjs';
import { afterIo, type Timer } from '../../base/clock.js';
import type { Key } from '../../base/key.js';
import type { Outage } from '../../base/outage.js';
import { callable, flag, type Rules } from '../../base/options.js';
import type { Held, Item } from '../../kernel/flow/item.js';
import { sentBy } from '../../kernel/flow/on-error.js';
import { stageOperator } from '../../kernel/flow/stage.js';
import { mostOf, type Concurrency } from '../../kernel/lanes/adaptive.js';
import { flattenedBy } from '../../kernel/lanes/carriers.js';
import type { Handler, HandlerContext } from '../../kernel/lanes/handler.js';
import { LOOK_AHEAD } from '../../kernel/lanes/lines.js';
import { SinkStage, type SinkHooks } from '../../kernel/lanes/sink-stage.js';
import { Stake, type Receipt } from '../../kernel/runs/receipt.js';
import { laneSettings } from '../../strategies/handlers/lane-settings.js';
import {
  concurrencyRule,
  handlerRules,
  type HandlerOptions,
} from '../../strategies/handlers/options.js';
import { declaredType, type DeclaredTypes } from '../values/value-type.js';
import { commitsOfSink, type SinkCommits } from './sink-commits.js';

/** The records of a batch. A sink that is given single values treats each as a record. */
export type RecordOf<Batch> = Batch extends readonly (infer Record)[] ? Record : Batch;

/** What every sink takes. `rateLimit`, `retry` and `timeoutMs` apply to writes. */
export interface SinkOptions<Batch> extends HandlerOptions<Batch, RecordOf<Batch>> {
  /** How many writes may run at once. 1 by default. */
  readonly concurrency?: Concurrency;
  /** Concurrent writes are passed on in the order of their batches. */
  readonly ordered?: boolean;
  /** Keeps each key's order among concurrent writes, by splitting batches between the lanes. */
  readonly key?: (record: RecordOf<Batch>) => Key;
}

/** Among a sink's options: each batch is one record, so with a `key` it looks as far ahead as `shard`. */
export const SINGLY = Symbol('singly');

/** The rules of `SinkOptions`, to spread beside a sink's own description. */
export const sinkRules: Rules<SinkOptions<never>> = {
  ...handlerRules,
  concurrency: concurrencyRule,
  ordered: flag,
  key: callable,
};

/** One subscription's dealings with a system. */
export interface Destination<Batch> extends SinkHooks {
  /** Stores a batch. To throw is to fail the attempt. */
  readonly write: (batch: Batch, context: HandlerContext) => unknown;
  /**
   * Called after `noteSent` with the batch that waits next, to work on it while the system is busy.
   * That batch may never be written. An error is ignored, since `write` will meet it too.
   */
  readonly prepare?: (batch: Batch) => void;
  /** It holds work until a time of its own, and then calls `cutNow`. No commit is due before. */
  readonly setsPace?: () => boolean;
  /** It can take only one write at a time, as a file can. */
  readonly isSerial?: boolean;
}

/** The records of a batch, or a single value as the only one. */
export function recordsOf<Batch>(batch: Batch): readonly RecordOf<Batch>[] {
  return (Array.isArray(batch) ? batch : [batch]) as RecordOf<Batch>[];
}

/** What a sink is given for one subscription. */
export interface SinkContext {
  /** In `close`, tells an error or an abort from a plain unsubscription, as by `take`. */
  readonly hasFailed: () => boolean;
  /** For `retrying`, in calls beside `write`. The retries of `write` itself have it already. */
  readonly outage: () => Outage;
  /** Fires when the run is aborted, even during `close`. */
  readonly signal: () => AbortSignal;
  /** In `write`, helps to choose the type of a new column. */
  readonly declared: DeclaredTypes;
  /** In `write` and `close`: a source acknowledges, so what an earlier run wrote will not come again. */
  readonly isBehindAcks: () => boolean;
  /** In `flush`: a source waits for a batch that this very sink was given. */
  readonly isWaitedFor: () => boolean;
  /** From the first `write` on: the run's commits, if it has a store and nothing after this sink does work. */
  readonly commits: (options?: { readonly evenIfNotLast: boolean }) => SinkCommits | undefined;
  /** It has had a record that its source delivers again unless that is acknowledged or committed. */
  readonly comesAgain: () => boolean;
  /** For a record whose write had seemed done: counts it, and does what `onError` says. Await it. */
  readonly reject: (record: unknown, error: unknown) => Promise<void>;
  /** `onError` is `'fail'`, so there is no need to look for a second bad record. */
  readonly failsAtFirst: boolean;
  /** Ends the run with an error that no `retry()` or `catchError` sees. */
  readonly fail: (error: unknown) => void;
  /** With `tellsWhenSent`: the system is about to be busy, so the stages before this one may work. */
  readonly noteSent: () => void;
  /** Writes a line to the run's log. */
  readonly warn: (message: string) => void;
}

class ConnectorStage<Batch> extends SinkStage<Batch> {
  hasErred = false;
  setsPace: (() => boolean) | undefined;
  /** The highest of its records'. A shared source may belong to another run. */
  stake: Stake = Stake.none;
  isExact = false;
  prepare: Destination<Batch>['prepare'];
  #preparing: Timer | undefined;
  readonly #prepared = new WeakSet<object>();

  override noteSent(): void {
    super.noteSent();
    if (!this.prepare) return;
    // The stages before this one go first, and a reply that comes meanwhile is not kept waiting.
    this.#preparing ??= afterIo(() => (this.#preparing = afterIo(this.#prepareNext)));
  }

  readonly #prepareNext = (): void => {
    this.#preparing = undefined;
    const next = this.waiting()?.items[0];
    if (!next || this.#prepared.has(next)) return;
    this.#prepared.add(next);
    try {
      this.prepare?.(next.value as Batch);
    } catch {
      // Its write reports it.
    }
  };

  protected override cancel(): void {
    this.#preparing?.unsubscribe();
    super.cancel();
  }

  override takeAtOnce(value: Batch, receipt: Receipt | undefined): boolean {
    this.#meet(receipt);
    return super.takeAtOnce(value, receipt);
  }

  protected override enqueue(item: Item<Batch>): void {
    this.#meet(item.receipt);
    super.enqueue(item);
  }

  #meet(receipt: Receipt | undefined): void {
    if (receipt && receipt.stake > this.stake) this.stake = receipt.stake;
    if (this.isExact && receipt) receipt.wasApplied = true;
  }

  get holding(): Iterable<Held> {
    return this.held();
  }

  override error(error: unknown): void {
    this.hasErred = true;
    super.error(error);
  }
}

/** A sink without option checks. `open` is called for each subscription, and does no I/O itself. */
export function connectorSink<Batch>(
  kind: string,
  options: SinkOptions<Batch>,
  open: (context: SinkContext) => Destination<Batch>,
): MonoTypeOperatorFunction<Batch> {
  const { concurrency = 1, ordered, key } = options;
  const settings = laneSettings<Batch, Batch>(kind, (batch) => batch, options, {
    concurrency,
    isOrdered: ordered,
    isPinned: key !== undefined,
    lookAhead: key && SINGLY in options ? LOOK_AHEAD : undefined,
    carrier: () => flattenedBy(mergeMap),
  });
  const keyOf =
    mostOf(concurrency) > 1 ? (key as ((record: unknown) => Key) | undefined) : undefined;
  return stageOperator((subscriber) => {
    const hasFailed = (): boolean =>
      stage.hasErred ||
      stage.outlet.member.run.isAborted ||
      (settings.policy.onError === 'fail' && stage.counters.failed > 0);
    const declared: DeclaredTypes = (field) => declaredType(stage.outlet.member.run, field);
    const { write, isSerial, setsPace, prepare, ...hooks } = open({
      hasFailed,
      declared,
      isBehindAcks: () => stage.stake === Stake.ack || stage.outlet.member.run.acknowledges,
      isWaitedFor: () => stage.stake === Stake.ack,
      comesAgain: () => stage.stake !== Stake.none,
      commits: (options) =>
        commitsOfSink(
          stage.outlet,
          () => {
            stage.isExact = true;
            for (const { receipt } of stage.holding) if (receipt) receipt.wasApplied = true;
          },
          options?.evenIfNotLast,
        ),
      async reject(value, error) {
        const { onError, name } = settings.policy;
        stage.outlet.member.noteFailure(error, value, onError);
        if (onError === 'fail') throw error;
        const letter = { value: value as never, error, stage: name, attempts: 1 };
        if (onError !== 'skip') await onError(sentBy(stage.outlet, letter));
      },
      failsAtFirst: settings.policy.onError === 'fail',
      fail(error) {
        stage.outlet.member.blame(error);
        stage.outlet.member.run.fail(error);
      },
      noteSent() {
        stage.noteSent();
      },
      warn(message) {
        stage.outlet.member.run.log.warn(message);
      },
      outage: () => stage.outlet.member.outage,
      signal: () => stage.outlet.member.run.signal,
    });
    const policy = { ...settings.policy, handler: write as Handler<Batch, Batch> };
    const stage: ConnectorStage<Batch> = new ConnectorStage(
      subscriber,
      { ...settings, policy, isTunable: !isSerial },
      { ...hooks, keyOf },
    );
    stage.setsPace = setsPace;
    stage.prepare = prepare;
    return stage;
  });
}
