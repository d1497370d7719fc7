import type { JobRecord } from '../../records/record.js';
import { ownField } from '../../records/values.js';

const MOST_STEPS = 1_000_000;

/** A template's variables for one record: what it has set, and behind that the record's fields. */
export class Scope {
  readonly #record: JobRecord;
  readonly #parent: Scope | undefined;
  readonly #budget: { steps: number };
  #variables: Map<string, unknown> | undefined;

  constructor(record: JobRecord, parent?: Scope) {
    this.#record = record;
    this.#parent = parent;
    this.#budget = parent ? parent.#budget : { steps: MOST_STEPS };
  }

  get(name: string): unknown {
    if (this.#variables?.has(name)) return this.#variables.get(name);
    return this.#parent ? this.#parent.get(name) : ownField(this.#record, name);
  }

  set(name: string, value: unknown): void {
    (this.#variables ??= new Map()).set(name, value);
  }

  inner(): Scope {
    return new Scope(this.#record, this);
  }

  /** Counts the turns of loops and the items of ranges, so that no record takes for ever. */
  spend(steps: number): void {
    this.#budget.steps -= steps;
    if (this.#budget.steps < 0) {
      throw new RangeError(`Loops and ranges may take ${MOST_STEPS} steps for a record.`);
    }
  }
}
