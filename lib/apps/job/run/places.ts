// Where in the input a rejected record was. It is kept for each batch, so that a record carries nothing.
import { describe, digits, isObject } from '../../../base/options.js';
import { nameOfRecord } from '../../../base/reason.js';
import { MESSAGE_ID } from '../../../config/records/internal.js';

type Batch = readonly unknown[];

/** More than a step holds at once. */
const MOST_BATCHES = 64;

/** The numbers of a batch's records in the input, from 1, or only the first if the others follow it. */
export const numbersOf = new WeakMap<Batch, number | readonly number[]>();

export const numberAt = (numbers: number | readonly number[], at: number): number =>
  typeof numbers === 'number' ? numbers + at : (numbers[at] ?? 0);

/** Knows the batches that one step is working on. */
export class Places {
  readonly #batches: WeakRef<Batch>[] = [];

  note(batch: Batch): void {
    if (!numbersOf.has(batch)) return;
    if (this.#batches.unshift(new WeakRef(batch)) > MOST_BATCHES) this.#batches.pop();
  }

  /** The step is done with these records. Minor collections treat a `WeakRef` as strong. */
  forget(records: Batch): void {
    const at = this.#batches.findLastIndex((held) => {
      const batch = held.deref();
      return batch?.length === records.length && batch[0] === records[0];
    });
    if (at >= 0) this.#batches.splice(at, 1);
  }

  /** By its number and its id alone, since its other fields are not for a log. */
  of(record: unknown): string {
    const id = isObject(record) ? (record.id ?? record[MESSAGE_ID]) : undefined;
    const hasId = ['string', 'number', 'bigint'].includes(typeof id);
    for (const held of this.#batches) {
      const batch = held.deref() ?? [];
      const [at, numbers] = [batch.indexOf(record), numbersOf.get(batch)];
      if (at < 0 || numbers === undefined) continue;
      const place = `record ${digits(numberAt(numbers, at))} of the input`;
      return hasId ? `${place}, with the id ${describe(id)}` : place;
    }
    return nameOfRecord({ id });
  }
}

/** A file's row that could not be made into a record has a line. */
export function placeInInput(value: unknown): string {
  const line = isObject(value) && typeof value.text === 'string' ? value.line : undefined;
  return typeof line === 'number' ? `line ${digits(line)}` : nameOfRecord(isObject(value) && value);
}
