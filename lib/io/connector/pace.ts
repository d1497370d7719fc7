import { wallTime } from '../../base/clock.js';
import { MOST_BYTES } from '../../base/size.js';
import { SHARE_OF_PASSED } from '../../kernel/flow/room.js';
import type { Run } from '../../kernel/runs/run.js';

/** Before anything is known of the records' size or the pipeline's speed. */
const FIRST_SIZE = 16;
const READ_GROWTH = 4;
/** How much work a batch is, where its records are handled one by one. */
const BATCH_MS = 500;
/** The first few leave at once whatever the pace, since they only fill the stages' queues. */
const BATCHES_A_REVIEW = 3;

/** How many records a source asks for at once, and puts in a batch. */
export class Pace {
  readonly #run: () => Run;
  #pacedSize = FIRST_SIZE;
  #passed = 0;
  #readSize = FIRST_SIZE;
  #sent = { batches: 0, records: 0, since: wallTime() };

  constructor(run: () => Run) {
    this.#run = run;
  }

  /** Only a drain ends an endless run, and one may come at once. */
  get #batchSize(): number {
    const earned = this.#run().isEndless
      ? 1 + Math.floor(this.#passed * SHARE_OF_PASSED)
      : Infinity;
    return Math.min(this.#pacedSize, earned);
  }

  /** A batch that is handled whole stays full, since a smaller one may take just as long. */
  batchSize(most: number): number {
    for (const { isSplitting = true } of this.#run().splitters) {
      if (isSplitting) return Math.min(this.#batchSize, most);
    }
    return most;
  }

  readSize(most: number): number {
    return Math.min(this.#readSize, this.batchSize(most));
  }

  noteRead(records: number, bytes: number): void {
    if (records === 0) return;
    const fitting = Math.max(1, Math.floor((MOST_BYTES * records) / bytes));
    // A source may deliver what it has read one record at a time.
    const grown = records === 1 ? this.#readSize + 1 : this.#readSize;
    this.#readSize = Math.min(fitting, Math.max(grown, READ_GROWTH * records));
  }

  noteBatch(records: number): void {
    const sent = this.#sent;
    this.#passed += records;
    sent.records += records;
    const [now, { splitters }] = [wallTime(), this.#run()];
    if (++sent.batches < BATCHES_A_REVIEW && now - sent.since < BATCHES_A_REVIEW * BATCH_MS) return;
    const isBehind = [...splitters].some((splitter) => splitter.isBehind);
    const paced = Math.ceil((sent.records * BATCH_MS) / Math.max(now - sent.since, 1));
    // Batches that were not full say nothing of a larger size.
    const grown = Math.max(this.#batchSize, Math.ceil((2 * sent.records) / sent.batches));
    this.#pacedSize = isBehind ? Math.min(paced, grown) : grown;
    this.#sent = { batches: 0, records: 0, since: now };
  }
}
