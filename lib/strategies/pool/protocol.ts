// What a pool and its workers say to each other. Every message is made by `toBytes`.
import type { Key } from '../../base/key.js';
import type { PackedError } from './packed-error.js';
import type { Snapshot } from './snapshot.js';

export interface Start {
  readonly type: 'start';
  readonly url: string;
  readonly data: unknown;
  readonly worker: number;
}

export interface Pack {
  readonly type: 'pack';
  readonly values: readonly unknown[];
  readonly attempts: readonly number[];
  /** Once a record has failed, the later ones of its key are left out. */
  readonly keys: readonly Key[] | undefined;
  /** From this cutoff on, the worker starts no record but the first. */
  readonly until: number;
}

export type ToWorker = Start | Pack | { readonly type: 'teardown' };

export type TaskResult =
  | Snapshot
  | { readonly type: 'threw' | 'unclonable'; readonly error: PackedError }
  | { readonly type: 'left out' };

export interface Results {
  readonly type: 'results';
  /** For the first records of the pack: as many as the worker came to. */
  readonly outcomes: readonly TaskResult[];
  readonly tookMs: number;
}

export type FromWorker =
  | Results
  | {
      readonly type: 'retry';
      readonly error: PackedError;
      readonly attempt: number;
      readonly delayMs: number;
    }
  | { readonly type: 'ready' | 'torn down' }
  | { readonly type: 'failed'; readonly during: Phase; readonly error: PackedError };

export type Phase = 'load' | 'setup' | 'teardown';

/** Milliseconds on a clock that all threads and processes of a machine share. */
export function now(): number {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1e3 + nanoseconds / 1e6;
}

/** A worker process finds this after its standard streams, its channel and its lifeline. */
export const CURSOR_FD = 5;
