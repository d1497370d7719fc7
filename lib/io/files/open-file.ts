import { noop } from 'rxjs';
import type { Chunk, FileEncoder } from '../codecs/codec.js';
import { storedForm } from '../codecs/gzip.js';
import type { FileDraft, FileLocation } from '../locations/location.js';
import { Pile } from '../locations/pile.js';
import { StreamLocation } from '../locations/stream.js';

/** Small writes gather up to this, since each costs a trip to the disk, and gzip needs text to work on. */
const WRITE_BYTES = 64 * 1024;

/** What an open file takes in memory before it holds anything, with a margin that limits their number. */
const BYTES_OF_ANY_FILE = 16 * 1024;

interface Placed {
  readonly location: FileLocation;
  readonly draft: FileDraft;
}

/** Chooses a file's name, and begins its draft there. */
export interface Placer<T> {
  locate(file: OpenFile<T>): FileLocation;
  draft(file: OpenFile<T>, location: FileLocation): Promise<FileDraft>;
}

/** A file that is being written. None of it can be read until it is finished. */
export class OpenFile<T> {
  /** Rejects if it fails or is given up. */
  readonly finished: Promise<void>;
  /** These are set by the first write, so that records which do not fit leave no file. */
  location: FileLocation | undefined;
  placed: Placed | undefined;
  /** The stamp of the file whose rows it begins with. */
  over: string | undefined;
  isStart = true;
  /** Its new records, and what they take in memory. */
  rows = 0;
  weight = 0;
  readonly #pile = new Pile();
  #storedBytes = 0;
  /** An encoder that gives nothing for records is taken to hold them. */
  #weightInEncoder = 0;
  #settle!: { resolve: () => void; reject: (error: unknown) => void };

  /** One that `isOnly` replaces the target, or is a part of what will. */
  constructor(
    readonly encoder: FileEncoder<T>,
    readonly folder: string,
    readonly isOnly: boolean,
    private readonly placer: Placer<T>,
  ) {
    this.finished = new Promise((resolve, reject) => (this.#settle = { resolve, reject }));
    this.finished.catch(noop);
  }

  /** About how much memory it takes. */
  get heldBytes(): number {
    const { encoder } = this;
    const inEncoder = encoder.heldBytes?.() ?? (encoder.finish ? this.#weightInEncoder : 0);
    const inDraft = this.placed?.draft.heldBytes ?? 0;
    return BYTES_OF_ANY_FILE + inEncoder + this.#pile.heldBytes + inDraft;
  }

  /** Whether it would have so many bytes if it were finished now, leaving out what its encoder holds. */
  async hasReached(bytes: number): Promise<boolean> {
    if (this.#storedBytes + this.#pile.length >= bytes) await this.#spill();
    return this.#storedBytes >= bytes;
  }

  /** `rows` and `weight` are those of the new records that the encoder made it of. */
  async add(chunk: Chunk, rows = 0, weight = 0): Promise<void> {
    const location = (this.location ??= this.placer.locate(this));
    const placed = (this.placed ??= { location, draft: await this.placer.draft(this, location) });
    this.rows += rows;
    this.weight += weight;
    this.#weightInEncoder = weight + (chunk.length === 0 ? this.#weightInEncoder : 0);
    if (chunk.length === 0) return;
    this.isStart = false;
    if (chunk.length >= WRITE_BYTES || location instanceof StreamLocation) {
      await this.#spill();
      await this.#store(placed, chunk);
    } else {
      this.#pile.add(chunk);
      if (this.#pile.length >= WRITE_BYTES) await this.#spill();
    }
  }

  /** Writes all that it can without being finished. */
  async writeOut(): Promise<void> {
    if (this.placed && this.encoder.flush) await this.add(await this.encoder.flush());
    await this.#spill();
  }

  /** Writes its last bytes. The caller publishes it. */
  async end(placed: Placed): Promise<void> {
    await this.#spill();
    // Even if it is empty, since gzip of nothing has bytes too.
    await this.#store(placed, (await this.encoder.finish?.()) ?? '');
  }

  succeed(): void {
    this.#settle.resolve();
  }

  fail(error: unknown): void {
    this.#settle.reject(error);
  }

  async #spill(): Promise<void> {
    if (this.placed && this.#pile.length > 0) await this.#store(this.placed, this.#pile.take());
  }

  async #store({ draft, location }: Placed, chunk: Chunk): Promise<void> {
    const bytes = await storedForm(chunk, location);
    this.#storedBytes += bytes.length;
    await draft.write(bytes);
  }
}
