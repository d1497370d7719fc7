import type { Observable } from 'rxjs';
import { keyFrom, type Key } from '../../base/key.js';
import type { Receipt } from '../../kernel/runs/receipt.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';

/** The second argument of `scheduled`'s handler. */
export interface PartContext extends HandlerContext {
  /** What `partitionBy` gave for the part's records, or their Kafka partition, or else the part's number, from 0. */
  readonly partition: Key;
}

/** Gives one result for a part of a batch, or any number of them as an Observable. */
export type PartHandler<T, R> = (
  part: T[],
  context: PartContext,
) => Observable<R> | PromiseLike<R> | R;

/** Some records of a batch, and what the handler has made of them. */
export class Part<T, R> {
  isDone = false;
  results: R[] = [];
  /** Those of the results, if the handler returned a pipeline whose source gives receipts. */
  receipts: Receipt[] = [];

  constructor(
    readonly partition: Key,
    readonly records: T[],
  ) {}

  discardResults(): void {
    this.results = [];
    for (const receipt of this.receipts.splice(0)) receipt.abandon();
  }
}

/** A part for each partition, in the order of their first records. */
export function splitBy<T, R>(
  owner: string,
  batch: readonly T[],
  partitionBy: (record: T, index: number) => Key,
): Part<T, R>[] {
  const parts = new Map<Key, Part<T, R>>();
  for (const [index, record] of batch.entries()) {
    const partition = keyFrom(owner, partitionBy(record, index));
    const part = parts.get(partition);
    if (part) part.records.push(record);
    else parts.set(partition, new Part(partition, [record]));
  }
  return [...parts.values()];
}

/** `count` runs of records, whose lengths differ by one at most. */
export function cutEvenly<T, R>(batch: readonly T[], count: number): Part<T, R>[] {
  const startOf = (nth: number): number => Math.ceil((nth * batch.length) / count);
  return Array.from(
    { length: count },
    (_, nth) => new Part(nth, batch.slice(startOf(nth), startOf(nth + 1))),
  );
}
