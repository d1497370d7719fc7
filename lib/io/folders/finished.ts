// What is finished of each file. A change to the text needs a new `VERSION`.
import { isObject } from '../../base/options.js';
import { FileError } from '../locations/file-error.js';

const VERSION = 1;

/**
 * How far one version of a file is finished: a bookmark's position, and whether that is its end. After
 * a space may follow the position to go back to if the last row changes.
 */
export type Entry = readonly [version: string, position: string, isWhole: boolean];

/** One step of a read, which goes with a delivery. Each knows the next, so that a slower view can follow. */
export interface Step {
  readonly number: number;
  /** Sets the entries of files, or with `undefined` forgets them, as of the delivery's first `count` records. */
  changes: (count?: number) => Iterable<readonly [key: string, Entry | undefined]>;
  next?: Step;
}

/** The files' entries, as of some step. */
export class Finished {
  readonly entries: Map<string, Entry>;
  #step: Step;

  /** `read` ties a checkpoint to its position in a run's store. */
  constructor(
    readonly read: string | undefined,
    entries: Iterable<readonly [string, Entry]> = [],
    step: Step = { number: 0, changes: () => [] },
  ) {
    this.entries = new Map(entries);
    this.#step = step;
  }

  static from(owner: string, text: string): Finished {
    try {
      const { version, read, step, files } = JSON.parse(text) as Record<string, unknown>;
      const isEntry = (one: unknown): boolean =>
        Array.isArray(one) && one.map((part) => typeof part).join() === 'string,string,boolean';
      if (
        version === VERSION &&
        typeof step === 'number' &&
        isObject(files) &&
        Object.values(files).every(isEntry)
      ) {
        const entries = Object.entries(files as Record<string, Entry>);
        return new Finished(read as string | undefined, entries, {
          number: step,
          changes: () => [],
        });
      }
    } catch {
      // It is refused below.
    }
    const problem =
      'this is no checkpoint of files, or it is damaged or from a newer version. Delete it to read all again.';
    throw new FileError(owner, undefined, problem);
  }

  get stepNumber(): number {
    return this.#step.number;
  }

  /** A view that can follow this one's later steps. Until it does, it keeps them in memory. */
  copy(read = this.read): Finished {
    return new Finished(read, this.entries, this.#step);
  }

  take(changes: Step['changes']): Step {
    const step: Step = { number: this.#step.number + 1, changes };
    this.#step.next = step;
    this.advanceTo(step);
    return step;
  }

  /** Never to an earlier step than the last time. */
  advanceTo(goal: Step, count?: number): this {
    for (
      let step: Step | undefined = this.#step;
      step;
      step = step === goal ? undefined : step.next
    ) {
      for (const [key, entry] of step.changes(step === goal ? count : undefined)) {
        if (entry) this.entries.set(key, entry);
        else this.entries.delete(key);
      }
    }
    this.#step = goal;
    return this;
  }

  /** Spelled by hand: an object with a key for each file would fill the old heap at every save. */
  get text(): string {
    const head = JSON.stringify({ version: VERSION, read: this.read, step: this.stepNumber });
    const files = [];
    for (const [key, entry] of this.entries)
      files.push(`${JSON.stringify(key)}:${JSON.stringify(entry)}`);
    return `${head.slice(0, -1)},"files":{${files.join()}}}`;
  }
}
