import { decodeState, encodeState } from '../stores/format.js';

/** A state of up to this many characters is checked after each record. */
const SMALL = 256;

export interface Folding<T, S> {
  readonly name: string;
  readonly reduce: (value: S, record: T) => S;
}

/**
 * A value that records are folded into. `reduce` may change it in place and then fail, or make it
 * one that cannot be stored, so the last good text is kept. To write that for each record would take
 * the square of the time for a list that grows, so a large one is checked after several.
 */
export class Accumulator<T, S> {
  #value: S;
  #text: string;
  /** Those since `#text` was written. */
  #unchecked: T[] = [];

  constructor(
    private readonly folding: Folding<T, S>,
    text: string,
  ) {
    this.#text = text;
    this.#value = this.#decoded();
  }

  static textOf(name: string, value: unknown): string {
    return encodeState(name, value) ?? UNDEFINED;
  }

  get isChecked(): boolean {
    return this.#unchecked.length === 0;
  }

  get text(): string {
    return this.#text;
  }

  get value(): S {
    return this.#value;
  }

  /** Gives the records that it has had to leave out, with their errors: this one, or earlier ones. */
  add(record: T): Rejected<T> {
    this.#unchecked.push(record);
    try {
      this.#value = this.folding.reduce(this.#value, record);
    } catch (error) {
      this.#unchecked.pop();
      return [...this.#redo(), [record, error]];
    }
    return this.#unchecked.length * SMALL >= this.#text.length ? this.check() : NONE;
  }

  check(): Rejected<T> {
    try {
      this.#text = Accumulator.textOf(this.folding.name, this.#value);
      this.#unchecked.length = 0;
      return NONE;
    } catch (error) {
      if (this.#unchecked.length > 1) return this.#redo();
      const bad = this.#unchecked.splice(0).map((record) => [record, error] as const);
      this.#value = this.#decoded();
      return bad;
    }
  }

  #redo(): Rejected<T> {
    const rejected: [T, unknown][] = [];
    this.#value = this.#decoded();
    for (const record of this.#unchecked.splice(0)) {
      try {
        this.#value = this.folding.reduce(this.#value, record);
        this.#text = Accumulator.textOf(this.folding.name, this.#value);
      } catch (error) {
        rejected.push([record, error]);
        this.#value = this.#decoded();
      }
    }
    return rejected;
  }

  #decoded(): S {
    return decodeState(this.folding.name, this.#text) as S;
  }
}

export type Rejected<T> = readonly (readonly [record: T, error: unknown])[];

const NONE: Rejected<never> = [];
/** What devalue writes for it. */
const UNDEFINED = '1:-1';
