// A place in a file is a count of its rows and a digest of them. Bytes would not do: a codec reads
// ahead, so a line that is mended after a failure may lie among those that were read.
import { textsOf } from '../codecs/codec.js';
import { FileError } from '../locations/file-error.js';

const POSITION = /^1:(\d+):(\d+)$/;
/** Of one record, which a codec may have made with a cycle. */
const MOST_VISITS = 100_000;
const DEEPEST = 64;

/** Records, and where each stands in its file. */
export interface Placed<T> {
  readonly records: readonly T[];
  /** The position after the first `count` of them. */
  readonly positionAt?: (count: number) => string;
}

/** The rows before a stored position are not those that it was made of. */
export class RowsChanged extends FileError {}

/** Follows the rows of one read, good and bad, and passes over those before a stored position. */
export class Bookmark {
  /** How many records it has passed over. */
  passed = 0;
  readonly #file: string;
  readonly #goal: { readonly rows: number; readonly digest: number };
  #rows = 0;
  #low = 0;
  #high = 0;
  #visits = 0;

  constructor(file: string, position = '1:0:0') {
    const [, rows, digest] = POSITION.exec(position) ?? [];
    if (rows === undefined) {
      const problem = "the store's position in it is damaged, or from a newer version.";
      throw new FileError(file, undefined, problem);
    }
    this.#file = file;
    this.#goal = { rows: Number(rows), digest: Number(digest) };
  }

  /** The next row is one that the store has had. */
  get isBehind(): boolean {
    return this.#rows < this.#goal.rows;
  }

  /** Gives those of the next records that are new. */
  place<T>(all: readonly T[]): Required<Placed<T>> {
    const rows = textsOf.get(all) ?? all;
    let first = 0;
    while (this.isBehind && first < all.length) this.note(rows[first++]);
    this.passed += first;
    const before = this.#rows;
    // At once, since a stage may change a record.
    const digests = [this.#digest];
    for (let at = first; at < all.length; at++) {
      this.note(rows[at]);
      digests.push(this.#digest);
    }
    return {
      records: first > 0 ? all.slice(first) : all,
      positionAt: (count) => `1:${before + count}:${digests[count] as number}`,
    };
  }

  note(row: unknown): void {
    this.#visits = 0;
    this.#add(row, 0);
    if (++this.#rows === this.#goal.rows && this.#digest !== this.#goal.digest) this.#refuse();
  }

  end(): void {
    if (this.isBehind) this.#refuse();
  }

  get #digest(): number {
    return (this.#high >>> 11) * 2 ** 32 + (this.#low >>> 0);
  }

  #add(value: unknown, depth: number): void {
    if (typeof value === 'string') this.#addText(value);
    else if (typeof value !== 'object' || value === null) this.#addText(String(value));
    else if (value instanceof Date) this.#addText(String(value.getTime()));
    else if (ArrayBuffer.isView(value)) {
      const { buffer, byteOffset, byteLength } = value;
      this.#addText(Buffer.from(buffer, byteOffset, byteLength).toString('latin1'));
    } else if (depth < DEEPEST && ++this.#visits < MOST_VISITS) {
      const parts = value instanceof Map || value instanceof Set ? value : Object.values(value);
      for (const part of parts) this.#add(part, depth + 1);
      this.#addText('');
    }
  }

  /** Two multiplicative hashes. They have to notice an edit, not to withstand a forger. */
  #addText(text: string): void {
    let low = this.#low;
    let high = this.#high;
    for (let at = 0; at < text.length; at++) {
      const unit = text.charCodeAt(at);
      low = Math.imul(low ^ unit, 0x01000193);
      high = Math.imul(high ^ (high >>> 15) ^ unit, 0x5bd1e995);
    }
    this.#low = Math.imul(low ^ (low >>> 13) ^ (text.length + 1), 0x2c1b3c6d);
    this.#high = high ^ this.#low;
  }

  #refuse(): never {
    throw new RowsChanged(
      this.#file,
      undefined,
      `an unfinished run has committed its first ${this.#goal.rows} rows, and they have changed ` +
        'since, or are read with other options. Put them back, or start over with an empty store.',
    );
  }
}
