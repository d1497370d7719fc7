import type { Subscriber } from 'rxjs';
import { after, afterIo, soon, type Timer } from '../../base/clock.js';
import { keyFrom, placeOf, type Key } from '../../base/key.js';
import { isWithoutEnd } from '../../base/retry.js';
import type { Item } from '../flow/item.js';
import type { Receipt } from '../runs/receipt.js';
import { Member } from '../runs/run.js';
import { mostOf } from './adaptive.js';
import { LaneStage } from './lane-stage.js';
import type { Lane } from './lane.js';
import { KeyedLine } from './lines.js';
import type { LaneStageSettings } from './settings.js';
import { Suspects } from './suspects.js';
import { WriteLane, type WriteHooks } from './write-lane.js';

/** Making a smaller batch takes too little time to delay a write. */
const LARGE_BATCH = 200;
/** A write that is not on its way by then waits for something else than this thread. */
const LONGEST_SENDING_MS = 50;

/** What the maker of a sink may add to its `write`. */
export interface SinkHooks extends WriteHooks {
  /** A source gets no more until it acknowledges, so make durable now what `whenDurable` waits for. */
  readonly flush?: () => void;
  /** Its writes begin with round trips, so it calls `noteSent` once the records are on their way. */
  readonly tellsWhenSent?: boolean;
  /** Called once and awaited: after the last write, or with `false` when the sink is cut short. */
  readonly close?: (isComplete: boolean) => unknown;
}

interface SinkSettings extends SinkHooks {
  readonly keyOf: ((record: unknown) => Key) | undefined;
}

/** A stage whose handler writes. With a key, each record goes to the lane that its key hashes to. */
export class SinkStage<T> extends LaneStage<T, T> {
  readonly #sink: SinkSettings;
  readonly #placeOf: ((record: unknown) => number) | undefined;
  /** A batch whose write has begun, and whose room is not free yet. */
  #sending: { readonly item: Item<T>; readonly timer: Timer } | undefined;
  #isClosed = false;
  readonly #suspects: Suspects | undefined;

  constructor(subscriber: Subscriber<T>, settings: LaneStageSettings<T, T>, sink: SinkSettings) {
    const { keyOf } = sink;
    const { policy } = settings;
    const concurrency = mostOf(settings.concurrency);
    const place =
      keyOf && ((record: unknown) => placeOf(keyFrom(policy.name, keyOf(record)), concurrency));
    const line =
      place && (() => new KeyedLine((part: T) => place(Array.isArray(part) ? part[0] : part)));
    const keysOf = keyOf && ((batch: T) => (Array.isArray(batch) ? batch : [batch]).map(keyOf));
    // Small batches take as much room as large ones, so that records gather upstream meanwhile.
    const room = { ...settings.room, mayRunLow: false, lightest: settings.room.heaviest };
    const { suspicionOf } = sink;
    // While suspects wait, the next record has one attempt, or the end of an outage would blame them.
    // Nor is what one record can cause tried without end.
    const isSpent = (attempt: number): boolean =>
      this.#suspects?.areOnTrial === true || attempt >= (policy.retry?.attempts ?? Infinity);
    const retry = policy.retry && {
      ...policy.retry,
      when: (error: unknown, attempt: number) =>
        !(isSpent(attempt) && suspicionOf?.(error)) &&
        (policy.retry?.when?.(error, attempt) ?? true),
    };
    const own = suspicionOf ? { ...policy, retry } : policy;
    super(subscriber, { ...settings, policy: own, room, kind: 'sink', keysOf, line });
    this.#suspects =
      suspicionOf &&
      new Suspects({
        fail: this.error.bind(this),
        waitsOut: () => !this.hasInputEnded && isWithoutEnd(retry, this.outlet.member.outage),
        putBack: (held) => {
          const items = held.map(({ value, receipt }) => this.inlet.admit(value as T, receipt));
          this.putBack(items);
          soon(this.wake.bind(this));
          return items;
        },
      });
    this.#sink = sink;
    this.#placeOf = place;
  }

  flush(): void {
    this.#sink.flush?.();
  }

  override takeAtOnce(value: T, receipt: Receipt | undefined): boolean {
    // A batch has to be split by its keys first.
    return !this.#placeOf && super.takeAtOnce(value, receipt);
  }

  override passOnAtOnce(lane: Lane<T, T>, result: T): boolean {
    return this.#sending === undefined && super.passOnAtOnce(lane, result);
  }

  override offer(lane: Lane<T, T>): void {
    this.#freeRoom();
    super.offer(lane);
  }

  /**
   * Free room sets the stages before this one to work, at once and on this thread. So a large batch
   * keeps its room until its write is on its way, and they work while the system does.
   */
  protected override started(item: Item<T>): void {
    const isLarge = Array.isArray(item.value) && item.value.length >= LARGE_BATCH;
    if (!isLarge || this.#sending || this.outlet.isStopped) super.started(item);
    else if (!this.#sink.tellsWhenSent) this.#sending = { item, timer: afterIo(this.#freeRoom) };
    else this.#sending = { item, timer: after(LONGEST_SENDING_MS, this.#freeRoom) };
  }

  noteSent(): void {
    if (!this.#sending) return;
    this.#sending.timer.unsubscribe();
    this.#sending = { ...this.#sending, timer: afterIo(this.#freeRoom) };
  }

  readonly #freeRoom = (): void => {
    if (!this.#sending) return;
    const { item, timer } = this.#sending;
    this.#sending = undefined;
    timer.unsubscribe();
    this.inlet.free(item);
    this.wake();
  };

  protected override makeLane(index: number): Lane<T, T> {
    return new WriteLane(this.policy, this, index, this.#sink, this.#suspects);
  }

  protected override enqueue(item: Item<T>): void {
    if (!this.#placeOf || !Array.isArray(item.value)) {
      super.enqueue(item);
      return;
    }
    for (const part of split(item.value, this.#placeOf)) {
      super.enqueue(this.inlet.admit(part as T, item.receipt?.claim()));
    }
    item.receipt?.release();
    this.inlet.free(item);
  }

  protected override finish(): void {
    const close = (): void => {
      this.#close(true, () => {
        super.finish();
      });
    };
    if (this.#suspects) void this.#suspects.settle().then(close);
    else close();
  }

  protected override cancel(): void {
    super.cancel();
    this.#suspects?.cancel();
    this.#freeRoom();
    this.#close(false, () => undefined);
  }

  #close(isComplete: boolean, then: () => void): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    const { close } = this.#sink;
    if (!close) {
      then();
      return;
    }
    // The stage may leave the run before this is over, so the closing is a member of its own.
    const closing = new Member(undefined, this.inlet);
    closing.run.awaitClosing(closing);
    void Promise.resolve(isComplete)
      .then(close)
      .catch((error: unknown) => {
        this.outlet.member.blame(error);
        closing.run.fail(error);
      })
      .then(() => {
        closing.leave();
        then();
      });
  }
}

/** A record whose key fails goes into a part of its own, where it fails alone. */
function split(
  records: readonly unknown[],
  place: (record: unknown) => number,
): Iterable<unknown[]> {
  const parts = new Map<unknown, unknown[]>();
  for (const record of records) {
    let lane: unknown;
    try {
      lane = place(record);
    } catch {
      lane = Symbol();
    }
    const part = parts.get(lane);
    if (part) part.push(record);
    else parts.set(lane, [record]);
  }
  return parts.values();
}
