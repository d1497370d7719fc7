import type { Subscriber } from 'rxjs';
import { soon } from '../../base/clock.js';
import { keyFrom, type Key } from '../../base/key.js';
import type { Inlet } from '../../kernel/flow/inlet.js';
import type { Held } from '../../kernel/flow/item.js';
import { Receipt } from '../../kernel/runs/receipt.js';
import { DamagedStateError, decodeKey, decodeState, encodeKey } from '../stores/format.js';
import type { Entry } from '../stores/shelf.js';
import { Accumulator, type Folding, type Rejected } from './accumulator.js';
import type { AggregateOptions, WindowResult } from './aggregate-options.js';
import type { InputClock } from './input-clock.js';
import { TimeStage, type TimedPlan } from './time-stage.js';

/** What the start of a window adds to a key. */
const START_LENGTH = 20;

interface WindowPlan extends TimedPlan {
  /** Of the window of the first key. Each further one begins `everyMs` earlier. */
  readonly start: number;
}

/** Windows of one size, which overlap if one begins more often than that. Each of a key is an entry. */
export class FixedWindows<T, K extends Key, S> extends TimeStage<
  T,
  WindowResult<K, S>,
  WindowPlan
> {
  readonly #options: AggregateOptions<T, K, S>;
  readonly #folding: Folding<T, S>;
  readonly #sizeMs: number;
  readonly #everyMs: number;
  /** Entries with records that may yet turn out to be bad, and the claims on those. */
  readonly #unchecked = new Map<Entry, Receipt[]>();

  constructor(
    subscriber: Subscriber<WindowResult<K, S>>,
    options: AggregateOptions<T, K, S>,
    { sizeMs, everyMs = sizeMs }: { readonly sizeMs: number; readonly everyMs?: number },
  ) {
    super(subscriber, 'aggregate', options, `windows of ${sizeMs} ms every ${everyMs} ms`);
    this.#options = options;
    this.#folding = { name: this.name, reduce: options.reduce };
    this.#sizeMs = sizeMs;
    this.#everyMs = everyMs;
  }

  get earliest(): number {
    return (Math.floor((this.closedUpTo - this.#sizeMs) / this.#everyMs) + 1) * this.#everyMs;
  }

  protected plan(record: T, inlet: Inlet<T>): WindowPlan {
    const key = encodeKey(this.name, keyFrom(this.name, this.#options.key?.(record)), START_LENGTH);
    const time = this.timeOf(this.#options.time(record));
    const start = Math.floor(time / this.#everyMs) * this.#everyMs;
    const keys: string[] = [];
    for (let at = start; at + this.#sizeMs > time; at -= this.#everyMs) keys.push(`${at} ${key}`);
    return { keys, start, time, clock: this.clocks.get(inlet) as InputClock };
  }

  protected applyInTime(record: T, { keys, start }: WindowPlan): boolean {
    let end = start + this.#sizeMs;
    for (let at = 0; at < keys.length; at++, end -= this.#everyMs) {
      // Its newer windows have it by now, but a result that lacks it must not go unreported.
      if (end <= this.watermark) return false;
      const entry = this.shelf.open(keys[at] as string);
      const text = entry.text ?? Accumulator.textOf(this.name, this.#options.initial());
      const sum =
        (entry.memo as Accumulator<T, S> | undefined) ?? new Accumulator(this.#folding, text);
      entry.memo = sum;
      const rejected = sum.add(record);
      const isBad = rejected.at(-1)?.[0] === record && rejected.length > 0;
      // A window with no record is none.
      if (entry.exists || !isBad) this.shelf.put(entry, sum.text, end);
      if (!sum.isChecked) this.#checkSoon(entry);
      this.#rejectAll(rejected);
      if (isBad) break;
    }
    return true;
  }

  protected close(entry: Entry): void {
    this.#check(entry);
    const [, start, key] = /^(-?\d+) (.+)$/s.exec(entry.key) ?? [];
    if (key === undefined) throw new DamagedStateError(`${this.name}: a stored key is damaged.`);
    const sum = entry.memo as Accumulator<T, S> | undefined;
    const value = sum ? sum.value : (decodeState(this.name, entry.text) as S);
    this.shelf.put(entry, undefined);
    this.emit({
      key: decodeKey(key) as K,
      start: Number(start),
      end: Number(start) + this.#sizeMs,
      value,
    });
  }

  protected override get hasRecords(): boolean {
    return super.hasRecords || this.#unchecked.size > 0;
  }

  protected override *held(): Iterable<Held> {
    yield* super.held();
    for (const receipt of [...this.#unchecked.values()].flat()) yield { value: undefined, receipt };
  }

  #checkSoon(entry: Entry): void {
    if (this.#unchecked.size === 0) soon(this.#checkAll);
    const receipts = this.#unchecked.get(entry) ?? [];
    this.#unchecked.set(entry, receipts);
    if (this.receipt) receipts.push(this.receipt.claim());
  }

  readonly #checkAll = (): void => {
    try {
      for (const entry of this.#unchecked.keys()) if (!this.outlet.isStopped) this.#check(entry);
    } catch (error) {
      this.error(error);
    }
    this.wake();
  };

  #check(entry: Entry): void {
    const receipts = this.#unchecked.get(entry);
    if (!receipts) return;
    const [sum, outer] = [entry.memo as Accumulator<T, S>, this.receipt];
    const rejected = sum.check();
    this.shelf.put(entry, sum.text, entry.due);
    this.receipt = Receipt.gather(receipts);
    this.#rejectAll(rejected);
    this.#unchecked.delete(entry);
    this.receipt?.release();
    this.receipt = outer;
  }

  #rejectAll(rejected: Rejected<T>): void {
    for (const [record, error] of rejected) this.reject(record, error);
  }
}
