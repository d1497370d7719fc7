import type { MonoTypeOperatorFunction, Subscriber } from 'rxjs';
import { soon, wallTime } from '../lib/base/clock.js';
import { callable, checkOptions, required } from '../lib/base/options.js';
import { stageOperator } from '../lib/kernel/flow/stage.js';
import { idText, type RecordId } from '../lib/strategies/stores/format.js';
import { ttlRule } from '../lib/strategies/stores/store.js';
import { KeyedStage, type Plan } from '../lib/strategies/time/keyed-stage.js';
import { keyedRules, type KeyedOptions } from '../lib/strategies/time/options.js';

export interface DedupeOptions<T> extends KeyedOptions<T> {
  /** Records with the same id are one. A record with none is a bad record. */
  readonly id: (record: T) => RecordId;
  /** An id is forgotten this long after its first record, by the wall clock. */
  readonly ttlMs: number;
}

const rules = { ...keyedRules, id: required(callable), ttlMs: required(ttlRule) };

/** Passes on the first record of each id, in order. `stats()` counts the others under `dropped`. */
export function dedupe<T>(options: DedupeOptions<T>): MonoTypeOperatorFunction<T> {
  checkOptions('dedupe', options, rules);
  return stageOperator((subscriber) => new DedupeStage(subscriber, options));
}

class DedupeStage<T> extends KeyedStage<T, T, Plan> {
  readonly #options: DedupeOptions<T>;

  constructor(subscriber: Subscriber<T>, options: DedupeOptions<T>) {
    super(subscriber, 'dedupe', options);
    this.#options = options;
    // Two of one name are refused before the first record.
    soon(() => this.outlet.isStopped || this.shelf);
  }

  protected plan(record: T): Plan {
    return { keys: [idText(this.name, this.#options.id(record))] };
  }

  protected apply(record: T, { keys }: Plan): void {
    const entry = this.shelf.open(keys[0] as string);
    if (entry.exists) {
      this.counters.dropped++;
    } else {
      this.shelf.put(entry, '1:', undefined, wallTime() + this.#options.ttlMs);
      this.emit(record);
    }
  }
}
