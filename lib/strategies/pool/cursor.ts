import { readSync, writeSync } from 'node:fs';

/** The worker has not begun its pack. */
export const NOT_BEGUN = -1;
/** The worker's results are on their way. */
export const FINISHED = -2;

/** Which record of its pack a worker is at. The pool can read it while the worker spins or is dead. */
export interface Cursor {
  read(): number;
  write(at: number): void;
}

export function cursorInMemory(memory: SharedArrayBuffer): Cursor {
  const cell = new Int32Array(memory);
  return {
    read: () => Atomics.load(cell, 0),
    write: (at) => Atomics.store(cell, 0, at),
  };
}

/** Processes share no memory, but they can share an open file. */
export function cursorInFile(descriptor: number): Cursor {
  const cell = new Int32Array(1);
  return {
    read() {
      readSync(descriptor, cell, 0, cell.byteLength, 0);
      return cell[0] ?? NOT_BEGUN;
    },
    write(at) {
      cell[0] = at;
      writeSync(descriptor, cell, 0, cell.byteLength, 0);
    },
  };
}
