import { Checkpoint, UnbrokenRun } from '../../../io/connector/checkpoint.js';
import type { KafkaMessage } from '../message.js';

interface Reached {
  readonly offset: number;
  /** How many messages were handed over before it. */
  readonly count: number;
}

/** What a delivery tells its partition. */
export interface Tracked {
  readonly finish: () => Promise<void>;
  readonly finishPart: (indexes: readonly number[]) => Promise<void> | undefined;
  readonly giveUp: () => void;
  /** The offset after its first `count` messages, or after all. */
  readonly offsetAfter: (count?: number) => number;
}

/** Which of a partition's messages are finished. Its offset passes only an unbroken run of those. */
export class Progress {
  /** How many messages are under way. */
  unfinished = 0;
  readonly #checkpoint: Checkpoint<Reached>;
  #handedOver = 0;
  #passed = 0;
  #isStuck = false;

  /** `save` is told of each new offset, and is not awaited. */
  constructor(save: (offset: number) => void) {
    this.#checkpoint = new Checkpoint(({ offset, count }) => {
      this.#passed = count;
      save(offset);
      return Promise.resolve();
    });
  }

  /** How many messages lie past its offset. Once one is given up, no wait would lessen that. */
  get pending(): number {
    return this.#isStuck ? 0 : this.#handedOver - this.#passed;
  }

  track(messages: readonly KafkaMessage[], next: number): Tracked {
    const [before, { length }] = [this.#handedOver, messages];
    // The messages themselves would keep their batch in memory.
    const offsets = messages.map(({ offset }) => offset);
    const offsetAfter = (count = length): number =>
      count < length ? (offsets[count] as number) : next;
    const mark = this.#isStuck
      ? undefined
      : this.#checkpoint.trackInParts({ offset: next, count: before + length });
    const run = new UnbrokenRun();
    let left = length;
    const count = (finished: number): void => {
      left -= finished;
      this.unfinished -= finished;
    };
    this.#handedOver += length;
    this.unfinished += length;
    return {
      offsetAfter,
      async finish() {
        count(left);
        await mark?.finish();
      },
      finishPart(indexes) {
        count(Math.min(left, indexes.length));
        if (!run.add(indexes)) return undefined;
        return mark?.reach({ offset: offsetAfter(run.length), count: before + run.length });
      },
      giveUp: () => {
        count(left);
        this.#isStuck = true;
      },
    };
  }
}
