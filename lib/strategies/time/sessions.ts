import type { Subscriber } from 'rxjs';
import { keyFrom, type Key } from '../../base/key.js';
import type { Inlet } from '../../kernel/flow/inlet.js';
import { decodeKey, encodeKey } from '../stores/format.js';
import type { Entry } from '../stores/shelf.js';
import { Accumulator } from './accumulator.js';
import type { AggregateOptions, WindowResult } from './aggregate-options.js';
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
import { TimeStage, type TimedPlan } from './time-stage.js';

/** A session as far as the watermark has passed it. */
interface Folded {
  start: number;
  last: number;
  /** How many records are in its value. */
  count: number;
  text: string;
}

/** All the sessions of one key. */
interface Sessions<T> {
  folded: Folded | null;
  /** A later record may join two sessions, and values cannot be joined. So these wait as they are. */
  waiting: Kept<T>[];
  length: number;
  /** The time of the earliest record of either kind. */
  first: number;
  /** The end of the last session that was emitted, while a record could still reach it. */
  closedAt: number | null;
}

type StoredSessions = [Folded | null, [number, string][], number | null];

/** Windows that end once a key has had no record for `gapMs`. Records are folded in the order of their times. */
export class SessionWindows<T, K extends Key, S> extends TimeStage<
  T,
  WindowResult<K, S>,
  TimedPlan
> {
  readonly #options: AggregateOptions<T, K, S>;
  readonly #gapMs: number;
  /** How many keys have their first open record in each span of `gapMs`. */
  #starts = new Map<number, number>();

  constructor(
    subscriber: Subscriber<WindowResult<K, S>>,
    options: AggregateOptions<T, K, S>,
    gapMs: number,
  ) {
    super(subscriber, 'aggregate', options, `sessions with a gap of ${gapMs} ms`);
    this.#options = options;
    this.#gapMs = gapMs;
  }

  get earliest(): number {
    let earliest = this.closedUpTo - this.#gapMs;
    for (const [span, count] of this.#starts)
      if (count > 0) earliest = Math.min(earliest, span * this.#gapMs);
    return earliest;
  }

  protected override get notes(): [number, number][] {
    return [...this.#starts];
  }

  protected override set notes(notes: readonly (readonly [number, number])[]) {
    this.#starts = new Map();
    for (const [span, count] of notes) this.#count(span * this.#gapMs, count);
  }

  protected plan(record: T, inlet: Inlet<T>): TimedPlan {
    const key = encodeKey(this.name, keyFrom(this.name, this.#options.key?.(record)));
    const time = this.timeOf(this.#options.time(record));
    return { keys: [key], time, clock: this.clocks.get(inlet) as InputClock };
  }

  protected applyInTime(record: T, { keys, time }: TimedPlan): boolean {
    const entry = this.shelf.open(keys[0] as string);
    const sessions = this.#sessionsOf(entry);
    // Only a process that has taken over its partitions can close a session past its watermark.
    // So the record is not late: it is that one's now, and this one's work has to be discarded.
    if (this.isShared && (sessions.closedAt ?? -Infinity) > this.watermark) {
      this.commits?.spoil();
      return true;
    }
    if (this.#isLate(sessions, time)) return false;
    const kept = keep(this.name, record, time, this.shelf.isStored);
    checkLength(
      this.name,
      sessions.length + lengthOf(kept),
      'Give graceMs, so that they are folded sooner.',
    );
    sessions.waiting.push(kept);
    sessions.length += lengthOf(kept);
    this.ledger?.grow(2 * lengthOf(kept));
    this.#setFirst(sessions, Math.min(sessions.first, time));
    this.#put(entry, sessions, Math.min(entry.due ?? Infinity, time + this.#gapMs));
    return true;
  }

  protected close(entry: Entry, upTo: number): void {
    const [sessions, gapMs] = [this.#sessionsOf(entry), this.#gapMs];
    const { waiting } = sessions;
    waiting.sort((a, b) => a.time - b.time);
    const ripe = waiting.splice(0, waiting.findLastIndex(({ time }) => time <= upTo) + 1);
    for (let at = 0; at < ripe.length || (sessions.folded?.last ?? Infinity) + gapMs <= upTo;) {
      at = this.#fold(entry.key, sessions, ripe, at, upTo);
    }
    const { folded, closedAt } = sessions;
    sessions.length = waiting.reduce((sum, kept) => sum + lengthOf(kept), 0);
    this.#setFirst(sessions, folded?.start ?? waiting[0]?.time ?? Infinity);
    const due = (folded?.last ?? waiting[0]?.time ?? closedAt ?? -Infinity) + gapMs;
    if (due > upTo) this.#put(entry, sessions, due);
    else this.shelf.put(entry, undefined);
  }

  /** Folds one session's records from `at` on, and emits it if it is over. Gives where the next begins. */
  #fold(
    key: string,
    sessions: Sessions<T>,
    ripe: readonly Kept<T>[],
    at: number,
    upTo: number,
  ): number {
    const { name } = this;
    const { initial, reduce } = this.#options;
    const { time: start } = ripe[at] ?? { time: 0 };
    const folded = (sessions.folded ??= {
      start,
      last: start,
      count: 0,
      text: Accumulator.textOf(name, initial()),
    });
    const sum = new Accumulator<T, S>({ name, reduce }, folded.text);
    const rejected = [];
    for (let next; (next = ripe[at]) && next.time < folded.last + this.#gapMs; at++) {
      folded.start = Math.min(folded.start, next.time);
      folded.last = Math.max(folded.last, next.time);
      folded.count++;
      rejected.push(...sum.add(next.value));
    }
    rejected.push(...sum.check());
    folded.count -= rejected.length;
    folded.text = sum.text;
    for (const [record, error] of rejected) this.reject(record, error);
    const end = folded.last + this.#gapMs;
    if (end > upTo) return at;
    [sessions.folded, sessions.closedAt] = [null, end];
    if (folded.count > 0)
      this.emit({ key: decodeKey(key) as K, start: folded.start, end, value: sum.value });
    return at;
  }

  #isLate({ folded, waiting, closedAt }: Sessions<T>, time: number): boolean {
    const gapMs = this.#gapMs;
    if (time < (closedAt ?? -Infinity)) return true;
    if (time + gapMs > this.watermark) return false;
    if (folded && time > folded.start - gapMs && time < folded.last + gapMs) return false;
    return !waiting.some((other) => Math.abs(other.time - time) < gapMs);
  }

  #setFirst(sessions: Sessions<T>, first: number): void {
    // With no grace there is no watermark to pass on.
    if (first !== sessions.first && this.#options.graceMs !== undefined) {
      this.#count(sessions.first, -1);
      this.#count(first, 1);
    }
    sessions.first = first;
  }

  #count(time: number, by: number): void {
    const span = Math.floor(time / this.#gapMs);
    const count = (this.#starts.get(span) ?? 0) + by;
    // A key may have been counted by the process that had its partition before.
    if ((this.isShared ? count !== 0 : count > 0) && span < Infinity) this.#starts.set(span, count);
    else this.#starts.delete(span);
  }

  #put(entry: Entry, sessions: Sessions<T>, due: number): void {
    const encode = (): string =>
      entryText([
        sessions.folded,
        sessions.waiting.map(({ time, text }) => [time, text]),
        sessions.closedAt,
      ]);
    this.shelf.put(entry, encode, due);
  }

  #sessionsOf(entry: Entry): Sessions<T> {
    const read = ([folded, stored, closedAt]: StoredSessions): Sessions<T> => {
      const waiting = stored.map(([time, text]) => revive<T>(this.name, time, text));
      const length = waiting.reduce((sum, kept) => sum + lengthOf(kept), 0);
      const first = waiting.reduce(
        (least, { time }) => Math.min(least, time),
        folded?.start ?? Infinity,
      );
      return { folded, waiting, length, first, closedAt };
    };
    entry.memo ??=
      entry.text === undefined ? read([null, [], null]) : readEntry(this.name, entry.text, read);
    return entry.memo as Sessions<T>;
  }
}
