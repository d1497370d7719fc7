import type { EventHubConsumerClient } from '@azure/event-hubs';

/** Half of the requests a second that Azure allows. All consumers of the hub share them. */
const MOST_REQUESTS = 25;

/** Where the partitions end. Each look asks about a few of them, in turn. */
export class PartitionEnds {
  readonly #client: EventHubConsumerClient;
  /** The one that was asked about longest ago comes first. */
  readonly #ends = new Map<string, number>();

  constructor(client: EventHubConsumerClient) {
    this.#client = client;
  }

  /** How many events lie past those `reached`, in these of `total` partitions, once all are known. */
  async lag(
    reached: ReadonlyMap<string, number>,
    total: number,
    abortSignal: AbortSignal,
  ): Promise<number | undefined> {
    const ends = this.#ends;
    const share = Math.max(1, Math.floor(MOST_REQUESTS * Math.min(1, reached.size / total)));
    const unknown = [...reached.keys()].filter((id) => !ends.has(id));
    const due = [...unknown, ...[...ends.keys()].filter((id) => reached.has(id))];
    const ask = async (id: string): Promise<void> => {
      const end = await this.#client.getPartitionProperties(id, { abortSignal });
      ends.delete(id);
      ends.set(id, end.lastEnqueuedSequenceNumber);
    };
    await Promise.all(due.slice(0, share).map(ask));
    if (reached.size === 0 || unknown.length > share) return undefined;
    let lag = 0;
    for (const [id, sequence] of reached) lag += Math.max((ends.get(id) ?? 0) - sequence, 0);
    return lag;
  }
}
