// A CSV row that was cut in its last cell looks just like a whole one that lacks its line end.
// Only its writer knows, so it notes in a hidden file where each write should end.
import { closeSync, fstatSync, openSync, rmSync, writeSync } from 'node:fs';
import { readFile, rm, stat } from 'node:fs/promises';
import { uptime } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { wallTime } from '../../base/clock.js';

const VERSION = 1;
/** Each note covers the last one whole. */
const NOTE_LENGTH = 96;

export const notePathOf = (path: string): string =>
  join(dirname(path), `.writing-${basename(path)}`);

/** Whether a writer died before the file had all that it wrote, but perhaps for the last line end. */
export async function wasCutShort(path: string): Promise<boolean> {
  return (await bytesPastNote(path)) < -1;
}

/** Whether the file has more than its writer wrote. A note is not synced, so one from before a reboot cannot tell. */
export async function wasAddedTo(path: string): Promise<boolean> {
  if ((await bytesPastNote(path)) <= 0) return false;
  return (await stat(notePathOf(path))).mtimeMs > wallTime() - 1000 * uptime();
}

export const removeNote = (path: string): Promise<void> =>
  rm(notePathOf(path), { force: true }).catch(() => undefined);

async function bytesPastNote(path: string): Promise<number> {
  try {
    const note = JSON.parse(await readFile(notePathOf(path), 'utf8')) as Record<string, unknown>;
    const { ino, size } = await stat(path);
    return note.version === VERSION && note.inode === ino ? size - Number(note.end) || 0 : 0;
  } catch {
    return 0;
  }
}

/** The note of an open file. Its calls are synchronous, since they take less than a trip to the pool. */
export class WriteNote {
  readonly #path: string;
  readonly #file: number;
  #note: number | undefined;

  constructor(path: string, file: number) {
    this.#path = notePathOf(path);
    this.#file = file;
    try {
      if (fstatSync(file).isFile()) this.#note = openSync(this.#path, 'w');
    } catch {
      // A file may be writable in a folder that is not. Its content must then tell.
    }
  }

  /** Call it before writing so many bytes. */
  announce(length: number): void {
    if (this.#note === undefined) return;
    const { ino: inode, size } = fstatSync(this.#file);
    const text = JSON.stringify({ version: VERSION, inode, end: size + length });
    writeSync(this.#note, text.padEnd(NOTE_LENGTH), 0);
  }

  close({ isKept }: { readonly isKept: boolean }): void {
    if (this.#note === undefined) return;
    closeSync(this.#note);
    this.#note = undefined;
    if (!isKept) rmSync(this.#path, { force: true });
  }
}
