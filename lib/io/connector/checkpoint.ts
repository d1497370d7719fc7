import { Fifo } from '../../base/fifo.js';

/** Saves how far an ordered input is finished, passing only an unbroken run of finished deliveries. */
export class Checkpoint<Position> {
  readonly #save: (position: Position) => PromiseLike<unknown>;
  readonly #marks = new Fifo<{ readonly position: Position; isFinished: boolean }>();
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
    const mark = { position, isFinished: false };
    this.#marks.push(mark);
    return () => {
      mark.isFinished = true;
      return (this.#saving = this.#saving.then(() => this.#advance()));
    };
  }

  async #advance(): Promise<void> {
    let last;
    while (this.#marks.first?.isFinished) last = this.#marks.shift();
    if (last) await this.#save(last.position);
  }
}
