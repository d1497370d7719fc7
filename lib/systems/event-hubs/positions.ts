// What a store keeps of a partition: a version, and the sequence number of its last committed event.
import type { EventPosition } from '@azure/event-hubs';
import type { SourceContext } from '../../io/connector/source.js';
import { DamagedStateError } from '../../strategies/stores/format.js';

export const positionText = (sequence: number): string => `1:${sequence}`;

/** Where each partition goes on, in a run with a store. */
export class Positions {
  readonly #context: SourceContext;
  /** A partition may be lost and come back before these are committed. */
  readonly #handedOver = new Map<string, number>();

  constructor(context: SourceContext) {
    this.#context = context;
  }

  note(partitionId: string, sequence: number): void {
    this.#handedOver.set(partitionId, sequence);
  }

  /** If another process has moved it since, the next commit finds that out. */
  readonly startOf = async (partitionId: string): Promise<EventPosition | undefined> => {
    const sequenceNumber = this.#handedOver.get(partitionId) ?? (await this.#stored(partitionId));
    return sequenceNumber === undefined ? undefined : { sequenceNumber };
  };

  async #stored(partitionId: string): Promise<number | undefined> {
    const text = await this.#context.position(partitionId);
    if (text === undefined) return undefined;
    if (/^1:\d+$/.test(text)) return Number(text.slice(2));
    throw new DamagedStateError(
      `the stored position of partition ${partitionId} is damaged, or from a later release.`,
    );
  }
}
