// A hub deletes events after its retention time, read or not, and then sends its oldest with no word of that.
import { steadyTime } from '../../base/clock.js';
import { reportGap } from '../../io/connector/gaps.js';
import type { SourceContext } from '../../io/connector/source.js';
import type { ReadSettings } from './options.js';
import type { PartitionBatch } from './partitions.js';

/** A compacted hub has gaps all over, and Azure limits how often it may be asked. */
const ASK_EVERY_MS = 60_000;

export class Gaps {
  /** The sequence number after which each partition was last started, if that is known. */
  readonly starts = new Map<string, number | undefined>();
  readonly #reached = new WeakMap<PartitionBatch['ownership'], number>();
  readonly #harmlessAt = new Map<string, number>();

  constructor(
    private readonly oldestOf: (partitionId: string) => Promise<number>,
    private readonly settings: ReadSettings,
    private readonly context: SourceContext,
  ) {}

  /** Throws or warns if events before or within the batch were deleted unread. */
  async check({ partitionId, events, ownership }: PartitionBatch): Promise<void> {
    let last = this.#reached.get(ownership) ?? this.starts.get(partitionId);
    let missing: number | undefined;
    for (const { sequenceNumber } of events) {
      if (last !== undefined && sequenceNumber > last + 1) missing ??= last + 1;
      last = sequenceNumber;
    }
    this.#reached.set(ownership, last as number);
    const sinceMs = steadyTime() - (this.#harmlessAt.get(partitionId) ?? -Infinity);
    if (missing === undefined || sinceMs < ASK_EVERY_MS) return;
    if ((await this.oldestOf(partitionId)) > missing) this.#report(partitionId, missing);
    else this.#harmlessAt.set(partitionId, steadyTime());
  }

  #report(partitionId: string, from: number): void {
    const problem = `partition ${partitionId} has deleted events before they were read, from the sequence number ${from} on.`;
    reportGap(this.context, this.settings, problem);
  }
}
