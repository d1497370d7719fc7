import { resolve } from 'node:path';
import { steadyTime } from '../../base/clock.js';
import { cannotRead } from '../locations/file-error.js';
import type { FileLocation, ListedFile } from '../locations/location.js';
import { PathLocation, statOf } from '../locations/path.js';
import { notePathOf } from '../locations/write-note.js';
import type { FolderSettings } from './options.js';
import { inOrder, isPassedOver, partsOf } from './pattern.js';

/** A writer that stalls mostly does so within a line, so such a file must be quiet this many times as long. */
const OPEN_LINE_FACTOR = 5;
const LINE_FILE = /(?<!\.(json|gz|parquet|parq|pq))$/i;

/** A listed file, with its name below the pattern's folder. */
export interface Found extends ListedFile {
  readonly key: string;
}

/** Looks for the files of a pattern, and tells which are whole. */
export class Lookout {
  /** When each version was first seen. A file's own time may come from a clock that is ahead. */
  #seen = new Map<string, number>();
  #seenNow = new Map<string, number>();
  #lookedAt = 0;

  constructor(
    private readonly location: FileLocation,
    private readonly settings: Pick<FolderSettings, 'settleMs'>,
    private readonly signal: AbortSignal,
    /** The path of a file that is not data. */
    private readonly checkpoint: string | undefined,
  ) {}

  async look(): Promise<Found[]> {
    const { location, checkpoint } = this;
    const { base, rest } = partsOf(location.name);
    const found: Found[] = [];
    [this.#seen, this.#seenNow, this.#lookedAt] = [
      this.#seenNow,
      new Map<string, number>(),
      steadyTime(),
    ];
    try {
      for await (const file of location.list?.(this.signal) ?? []) {
        const { name } = file.location;
        const key = name.startsWith(base) ? name.slice(base.length) : name;
        if (key.split('/').some((part, at, all) => isPassedOver(part, rest, at < all.length - 1)))
          continue;
        if (checkpoint !== undefined && resolve(name) === checkpoint) continue;
        found.push({ ...file, key });
      }
    } catch (error) {
      throw cannotRead(location.name, error);
    }
    return inOrder(found, rest);
  }

  /** How much longer a file of the last look must stay as it is. `Infinity` if one of our sinks has it open. */
  async waitFor(file: Found): Promise<number> {
    const { location, quietMs, key, version } = file;
    if (quietMs === undefined) return 0;
    if (location instanceof PathLocation && (await statOf(notePathOf(location.name))))
      return Infinity;
    const { settleMs } = this.settings;
    if (settleMs === 0) return 0;
    const id = `${version}/${key}`;
    const since = this.#seen.get(id) ?? steadyTime();
    this.#seenNow.set(id, since);
    const quiet = Math.max(0, quietMs, this.#lookedAt - since);
    const longest = OPEN_LINE_FACTOR * settleMs;
    const isOpen = quiet < longest && (await endsWithinLine(file));
    return Math.max(0, (isOpen ? longest : settleMs) - quiet);
  }
}

export async function endsWithinLine({ location, size }: ListedFile): Promise<boolean> {
  if (size === 0 || !LINE_FILE.test(location.name) || !location.seek) return false;
  try {
    const file = await location.seek();
    try {
      // UTF-16 may have a zero after its line end.
      return !/[\r\n]\0?$/.test(
        String.fromCharCode(...(await file.read(Math.max(0, size - 2), 2))),
      );
    } finally {
      await file.close();
    }
  } catch {
    // It has changed, or else its read will tell what is wrong.
    return true;
  }
}
