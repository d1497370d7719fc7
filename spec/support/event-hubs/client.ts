import { EventHubConsumerClient } from '@azure/event-hubs';

/** A `CheckpointStore` for one hub and group. As in Blob Storage, a claim needs the latest etag. */
export class MemoryStore {
  owners = new Map();
  checkpoints = new Map();
  #etags = 0;

  async listOwnership() {
    return structuredClone([...this.owners.values()]);
  }

  async claimOwnership(claims) {
    const granted = claims
      .filter(({ partitionId, etag }) => this.owners.get(partitionId)?.etag === etag)
      .map((claim) => ({
        ...claim,
        etag: String(++this.#etags),
        lastModifiedTimeInMs: Date.now(),
      }));
    for (const claim of granted) this.owners.set(claim.partitionId, claim);
    return structuredClone(granted);
  }

  async listCheckpoints() {
    return [...this.checkpoints.values()];
  }

  async updateCheckpoint(checkpoint) {
    this.checkpoints.set(checkpoint.partitionId, checkpoint);
  }

  /** The sequence number that a partition is finished up to, or -1. */
  reached(partition) {
    return this.checkpoints.get(String(partition))?.sequenceNumber ?? -1;
  }
}

/** The real SDK's client, on a stand-in. It balances often, and leaves retries to the source. */
export function clientOf({ connectionString }, store, options = {}) {
  const stores = store ? [store] : [];
  return new EventHubConsumerClient('$Default', connectionString, ...stores, {
    loadBalancingOptions: { strategy: 'greedy', updateIntervalInMs: 50 },
    retryOptions: { maxRetries: 0 },
    ...options,
  });
}
