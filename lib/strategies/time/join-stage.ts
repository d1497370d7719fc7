import type { Observable, Subscriber } from 'rxjs';
import { keyFrom, type Key } from '../../base/key.js';
import { Inlet } from '../../kernel/flow/inlet.js';
import { encodeKey, StateError } from '../stores/format.js';
import type { Entry } from '../stores/shelf.js';
import type { EventTime } from './event-time.js';
import type { InputClock } from './input-clock.js';
import {
  checkLength,
  entryText,
  keep,
  lengthOf,
  readEntry,
  revive,
  type Kept,
} from './kept-records.js';
import { keyedRoom } from './keyed-stage.js';
import type { TimeOptions } from './options.js';
import { TimeStage, type TimedPlan } from './time-stage.js';

/** Which records come alone if they meet no partner: none, those of the left side, or those of both. */
export type JoinKeep = 'matched' | 'left' | 'all';

export interface JoinOptions<L, R, Keep extends JoinKeep = JoinKeep> extends TimeOptions<L | R> {
  /** The key of a left and of a right record. A key of `null` matches none, and a missing one is a bad record. */
  readonly key: readonly [(left: L) => Key, (right: R) => Key];
  /** When a left and a right record happened. */
  readonly time: readonly [(left: L) => EventTime, (right: R) => EventTime];
  /** Two records of a key are a pair if their times are at most this far apart. */
  readonly withinMs: number;
  /** `'matched'` by default. */
  readonly keep?: Keep;
}

/** A pair, or a record that has met no partner. */
export interface Joined<L, R> {
  readonly left: L;
  readonly right: R;
}

type Side = 0 | 1;
type Waiting = Kept<unknown> & { isMatched: boolean };

/** The records of one key in one span of time, so that a busy key has many small entries. */
interface Span {
  readonly sides: [Waiting[], Waiting[]];
  length: number;
}

type StoredSpan = [time: number, text: string, isMatched: boolean][][];

/** Its own span comes first. */
interface JoinPlan extends TimedPlan {
  readonly side: Side;
}

const SPAN_LENGTH = 20;

export class JoinStage extends TimeStage<unknown, Joined<unknown, unknown>, JoinPlan> {
  readonly #options: JoinOptions<unknown, unknown>;
  readonly #right: Observable<unknown>;
  readonly #rightInlet: Inlet<unknown>;
  readonly #spanMs: number;

  constructor(
    subscriber: Subscriber<Joined<unknown, unknown>>,
    right: Observable<unknown>,
    options: JoinOptions<unknown, unknown>,
  ) {
    super(subscriber, 'join', options, `withinMs ${options.withinMs}`);
    this.#options = options;
    this.#right = right;
    // Partners are then in a record's own span or in one beside it.
    this.#spanMs = 2 * options.withinMs + 1;
    const inlet: Inlet<unknown> = new Inlet(
      {
        accept: (item) => {
          this.acceptAt(inlet, item);
        },
        error: this.error.bind(this),
        complete: () => {
          this.completeInput(inlet);
        },
        objection: this.objection.bind(this),
      },
      {
        member: this.member,
        room: keyedRoom(options.prefetch),
        outlet: this.outlet,
        role: 'stage',
      },
    );
    this.#rightInlet = inlet;
    this.addInput(inlet);
  }

  get earliest(): number {
    return this.closedUpTo - this.#options.withinMs;
  }

  override connect(left: Observable<unknown>): void {
    super.connect(left);
    if (!this.outlet.isStopped) this.#rightInlet.open(this.#right);
  }

  protected plan(record: unknown, inlet: Inlet<unknown>): JoinPlan {
    const { key: keyOf, time: timeOf, withinMs } = this.#options;
    const side = inlet === this.inlet ? 0 : 1;
    const key = keyFrom(this.name, keyOf[side](record));
    if (key === undefined)
      throw new StateError(`${this.name}: a ${side ? 'right' : 'left'} record has no key.`);
    const time = this.timeOf(timeOf[side](record));
    const text = encodeKey(this.name, key, SPAN_LENGTH);
    const spans = new Set(
      [time, time - withinMs, time + withinMs].map((at) => Math.floor(at / this.#spanMs)),
    );
    const keys = key === null ? [] : [...spans].map((span) => `${span} ${text}`);
    return { keys, time, side, clock: this.clocks.get(inlet) as InputClock };
  }

  protected applyInTime(record: unknown, { keys, time, side }: JoinPlan): boolean {
    // Some of its partners may be gone.
    if (time < this.watermark) return false;
    const entries = keys.map((key) => this.shelf.open(key));
    const [own] = entries;
    if (!own) {
      this.#emitAlone(record, side);
      return true;
    }
    const { withinMs } = this.#options;
    const span = this.#spanOf(own);
    const waiting = { ...keep(this.name, record, time, this.shelf.isStored), isMatched: false };
    checkLength(
      this.name,
      span.length + lengthOf(waiting),
      'Lower withinMs, or keep fewer fields.',
    );
    for (const entry of entries) {
      const others = entry.exists ? this.#spanOf(entry) : undefined;
      for (const other of others?.sides[side ? 0 : 1] ?? []) {
        if (Math.abs(other.time - time) > withinMs) continue;
        this.emit(
          side ? { left: other.value, right: record } : { left: record, right: other.value },
        );
        if (!other.isMatched) this.#put(entry, others as Span, entry.due as number);
        waiting.isMatched = other.isMatched = true;
      }
    }
    span.sides[side].push(waiting);
    span.length += lengthOf(waiting);
    this.ledger?.grow(2 * lengthOf(waiting));
    this.#put(own, span, Math.min(own.due ?? Infinity, time + withinMs + 1));
    return true;
  }

  protected close(entry: Entry, upTo: number): void {
    const span = this.#spanOf(entry);
    let due = Infinity;
    for (const side of [0, 1] as const) {
      span.sides[side] = span.sides[side].filter((waiting) => {
        const over = waiting.time + this.#options.withinMs + 1;
        if (over > upTo) due = Math.min(due, over);
        else if (!waiting.isMatched) this.#emitAlone(waiting.value, side);
        if (over <= upTo) span.length -= lengthOf(waiting);
        return over > upTo;
      });
    }
    if (due < Infinity) this.#put(entry, span, due);
    else this.shelf.put(entry, undefined);
  }

  /** Pauses the sources of a side that is far ahead, while the other has records left to catch up with. */
  protected override reviewSides(): void {
    const { graceMs = Infinity, withinMs } = this.#options;
    const clocks = [...this.clocks.values()] as [InputClock, InputClock];
    for (const [own, other] of [clocks, clocks.toReversed() as typeof clocks]) {
      const isCatchingUp = [...other.accounts].some(
        ({ state, source }) => state === 'open' && !source.isCaughtUp,
      );
      const leads =
        isCatchingUp && own.read(false).time - other.read(false).time > withinMs + graceMs;
      for (const account of own.accounts) {
        account.hold(own, leads && !other.accounts.has(account) && !this.outlet.isStopped);
      }
    }
  }

  protected override cancel(): void {
    this.#rightInlet.close();
    this.reviewSides();
    super.cancel();
  }

  #emitAlone(value: unknown, side: Side): void {
    const { keep: kept = 'matched' } = this.#options;
    if (side === 0 && kept !== 'matched') this.emit({ left: value, right: undefined });
    if (side === 1 && kept === 'all') this.emit({ left: undefined, right: value });
  }

  #put(entry: Entry, { sides }: Span, due: number): void {
    const encode = (): string =>
      entryText(
        sides.map((side) => side.map(({ time, text, isMatched }) => [time, text, isMatched])),
      );
    this.shelf.put(entry, encode, due);
  }

  #spanOf(entry: Entry): Span {
    const read = ([left, right]: StoredSpan): Span => {
      const sides = [left, right].map((side) =>
        (side as StoredSpan[number]).map(([time, text, isMatched]) => ({
          ...revive(this.name, time, text),
          isMatched,
        })),
      ) as Span['sides'];
      return { sides, length: sides.flat().reduce((sum, kept) => sum + lengthOf(kept), 0) };
    };
    entry.memo ??=
      entry.text === undefined ? read([[], []]) : readEntry(this.name, entry.text, read);
    return entry.memo as Span;
  }
}
