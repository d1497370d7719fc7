import { Fifo } from '../../base/fifo.js';
import { having } from '../../base/options.js';
import { randomText } from '../../strategies/stores/format.js';

/** Keeps one checkpoint, which is a line of JSON. Calls never overlap. */
export interface CheckpointStore {
  /** Gives what was saved last, or nothing at first. */
  readonly load: () => PromiseLike<string | null | undefined> | string | null | undefined;
  readonly save: (checkpoint: string) => unknown;
}

export const checkpointStoreRule = having<CheckpointStore>(
  'an object with load and save',
  'load',
  'save',
);

/**
 * A run's store may be ahead of the checkpoint. It has its position under an id that the checkpoint
 * holds, so that deleting the checkpoint still makes a read start over. Save the `read` that this gives.
 */
export async function storedBeside(
  checkpoint: CheckpointStore | undefined,
  savedRead: string | undefined,
  positionOf: (read: string | undefined) => Promise<string | undefined>,
): Promise<{ readonly read: string | undefined; readonly stored: string | undefined }> {
  const read = checkpoint && (savedRead ?? randomText());
  return { read, stored: await positionOf(read) };
}

interface Mark<Position> {
  readonly position: Position;
  isFinished: boolean;
  /** How far the delivery is finished, until that is saved. */
  reached?: Position;
}

/** Saves how far an ordered input is finished, passing only an unbroken run of finished deliveries. */
export class Checkpoint<Position> {
  readonly #save: (position: Position) => PromiseLike<unknown>;
  readonly #marks = new Fifo<Mark<Position>>();
  #saving: Promise<void> = Promise.resolve();

  /** Calls of `save` never overlap, so a checkpoint cannot move back. */
  constructor(save: (position: Position) => PromiseLike<unknown>) {
    this.#save = save;
  }

  /** How many deliveries it has not passed yet. A source that bounds its replay waits on this. */
  get behind(): number {
    return this.#marks.size;
  }

  /** Notes the next delivery, by its last position. Call and await what this gives as its `ack`. */
  track(position: Position): () => Promise<void> {
    return this.trackInParts(position).finish;
  }

  /** As `track`. `reach` says that the delivery is finished up to a position within it. */
  trackInParts(position: Position): {
    readonly finish: () => Promise<void>;
    readonly reach: (position: Position) => Promise<void>;
  } {
    const mark: Mark<Position> = { position, isFinished: false };
    this.#marks.push(mark);
    const note = (news: Partial<Mark<Position>>) => {
      Object.assign(mark, news);
      return (this.#saving = this.#saving.then(() => this.#advance()));
    };
    return { finish: () => note({ isFinished: true }), reach: (reached) => note({ reached }) };
  }

  async #advance(): Promise<void> {
    let last: Pick<Mark<Position>, 'position'> | undefined;
    while (this.#marks.first?.isFinished) last = this.#marks.shift();
    const { first } = this.#marks;
    if (first?.reached !== undefined) {
      last = { position: first.reached };
      first.reached = undefined;
    }
    if (last) await this.#save(last.position);
  }
}

/** How many of a delivery's first records are finished, which is as far as a checkpoint may pass. */
export class UnbrokenRun {
  length = 0;
  readonly #beyond = new Set<number>();

  /** Says whether the records at these indexes have made it longer. */
  add(indexes: readonly number[]): boolean {
    const before = this.length;
    for (const index of indexes) this.#beyond.add(index);
    while (this.#beyond.delete(this.length)) this.length++;
    return this.length > before;
  }
}
