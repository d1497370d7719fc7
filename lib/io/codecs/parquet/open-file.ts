import { MEGABYTE } from '../record-size.js';
import type { Encoder } from './encoder.js';
import type { Place, Places } from './places.js';
import type { Columns } from './types.js';

/** A row group ends early at about this size, so that large records do not fill the memory. */
const GROUP_BYTES = 64 * MEGABYTE;

const sizeOf = (value: unknown): number =>
  typeof value === 'string' || value instanceof Uint8Array ? value.length : 8;

/** A Parquet file that is being written. None of it can be read until it is finished. */
export class OpenFile {
  rows = 0;
  readonly #place: Place;
  readonly #encoder: Encoder;
  readonly #groupSize: number;
  #group: unknown[][] = [];
  #groupBytes = 0;

  private constructor(place: Place, encoder: Encoder, groupSize: number) {
    this.#place = place;
    this.#encoder = encoder;
    this.#groupSize = groupSize;
  }

  static async in(places: Places, columns: Columns, groupSize: number): Promise<OpenFile> {
    const { Encoder } = await import('./encoder.js');
    const encoder = new Encoder(columns);
    return new OpenFile(await places.next(), encoder, groupSize);
  }

  async add(rows: readonly unknown[][]): Promise<void> {
    this.rows += rows.length;
    for (const row of rows) {
      this.#group.push(row);
      for (const value of row) this.#groupBytes += sizeOf(value);
      const isFull = this.#group.length === this.#groupSize || this.#groupBytes >= GROUP_BYTES;
      if (isFull) await this.#writeGroup();
    }
  }

  async finish(): Promise<void> {
    if (this.#group.length > 0) await this.#writeGroup();
    await this.#place.write(await this.#encoder.footer());
    await this.#place.publish();
  }

  discard(): Promise<void> {
    return this.#place.discard();
  }

  async #writeGroup(): Promise<void> {
    const bytes = await this.#encoder.rowGroup(this.#group);
    this.#group = [];
    this.#groupBytes = 0;
    await this.#place.write(bytes);
  }
}
