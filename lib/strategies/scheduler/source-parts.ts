import type { Key } from '../../base/key.js';
import type { Run } from '../../kernel/runs/run.js';

/** Records in a row that come from one partition of their source. */
export interface SourcePart {
  readonly partition: Key;
  readonly records: readonly unknown[];
}

const known = new WeakMap<readonly unknown[], readonly SourcePart[]>();
const partitionedRuns = new WeakSet<Run>();

export function noteSourceParts(
  batch: readonly unknown[],
  parts: readonly SourcePart[],
  run: Run,
): void {
  known.set(batch, parts);
  partitionedRuns.add(run);
}

/** Whether a source of the run has given batches whose partitions each have an order. */
export const readsPartitions = (run: Run): boolean => partitionedRuns.has(run);

/** Gives the partition of each record, for a batch that is still as its source made it. */
export function sourcePartitions(batch: readonly unknown[]): Key[] | undefined {
  const parts = known.get(batch) ?? [];
  const records = parts.flatMap((part) => part.records);
  const isSame = records.length === batch.length && records.every((one, at) => one === batch[at]);
  return isSame
    ? parts.flatMap(({ partition, records }) => records.map(() => partition))
    : undefined;
}
