import { Receipt, type Settle } from './receipt.js';

/** The records that one delivery has in a batch. */
export interface Slice<T> {
  readonly records: readonly T[];
  /** The index of the first in its delivery. */
  readonly offset: number;
  readonly partitions: Receipt['partitions'] | undefined;
  /** In a run that has a tracer, one for each record. */
  readonly traces: Receipt['traces'] | undefined;
  readonly onFinished: ((index: number) => void) | undefined;
}

const mixedBatches = new WeakMap<Receipt, readonly Slice<unknown>[]>();

/**
 * For a source's batch of several partitions: gives what claims it for each record in turn, in the name
 * of that record's partition. Unlike `split`, it finishes no record on its own, so any operator may use it.
 */
export function partitioner(receipt: Receipt): ((record: unknown) => Receipt) | undefined {
  const slices = receipt.partitions.length > 1 ? mixedBatches.get(receipt) : undefined;
  if (slices === undefined) return undefined;
  const settle = receipt.settle.bind(receipt);
  let [at, index] = [0, 0];
  return (record) => {
    if (index === slices[at]?.records.length) [at, index] = [at + 1, 0];
    const [slice, own] = [slices[at], index++];
    receipt.claim();
    if (!slice || slice.records[own] !== record) return receipt;
    return new Receipt(settle, receipt.stake, slice.partitions, receipt.traces);
  };
}

/** Gives `batch` a receipt that `unbatch` can split into one for each record. */
export function splittable<T>(
  batch: readonly T[],
  slices: readonly Slice<T>[],
  whole: Receipt,
): Receipt {
  const receipt = whole.standIn(whole.settle.bind(whole));
  if (whole.partitions.length > 1) mixedBatches.set(receipt, slices);
  receipt.split = (records) => {
    if (records !== batch || !receipt.isSole) return undefined;
    const settlers = slices.map((slice) => settlerOf(slice, receipt));
    let [at, index] = [0, 0];
    return (record) => {
      if (index === slices[at]?.records.length) [at, index] = [at + 1, 0];
      const slice = slices[at];
      const own = index++;
      receipt.claim();
      // A stage may have sorted the batch in place.
      if (!slice || slice.records[own] !== record) return receipt;
      const traces = slice.traces?.slice(own, own + 1);
      const part = new Receipt(settlers[at] as Settle, receipt.stake, slice.partitions, traces);
      part.index = slice.offset + own;
      return part;
    };
  };
  return receipt;
}

/** One for all the records of a slice. */
const settlerOf =
  ({ onFinished }: Slice<unknown>, batch: Receipt): Settle =>
  (finished, wasApplied, { index }) => {
    const isTold = finished && onFinished !== undefined;
    if (isTold) onFinished(index);
    batch.settle(finished, wasApplied && !isTold);
  };
