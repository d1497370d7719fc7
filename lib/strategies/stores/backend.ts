// What a database has to do to be a store: read texts by key, and change many of them at once.
import { SluiceError } from '../../base/errors.js';

/** Text, or nothing for a key that has none. */
export type Stored = string | undefined;

/** A set of keys in a store. */
export interface ShelfName {
  /** `keys` are those of `shard`, in format 1. `ids` have no text, and are only ever added. */
  readonly kind: 'keys' | 'entries' | 'ids';
  /** The store's name, and its `table` option. */
  readonly name: string;
  readonly table: string | undefined;
  /** Such as `aggregate:totals`, or a source's scope. It is empty for `keys`, and may be of any length. */
  readonly part: string;
}

/** Times are whole milliseconds since 1970. */
export interface Row {
  readonly text: string;
  /** When its stage wants to see it again. Only `entries` have one. */
  readonly due?: number | undefined;
  /** After this it may be swept out. Until it is, `load` gives it. */
  readonly expires?: number | undefined;
}

/** A key that was read since the last commit. */
export interface Change {
  readonly key: string;
  /** The store must still have this text. */
  readonly expected: Stored;
  /** Or none, since the expected text has expired. */
  readonly mayBeGone: boolean;
  /** `null` deletes the key, and nothing leaves it as it is. */
  readonly row: Row | null | undefined;
}

/** Delete up to `most` rows that expired before `before`, after the changes are made. */
export interface Sweep {
  readonly before: number;
  readonly most: number;
}

export interface ShelfChanges {
  readonly shelf: ShelfName;
  readonly changes: readonly Change[];
  readonly sweep: Sweep | undefined;
}

export interface NewIds {
  readonly shelf: ShelfName;
  /** They are distinct, and the store must have none of them. */
  readonly ids: readonly string[];
  readonly expires: number;
  readonly sweep: Sweep | undefined;
}

/** All of it is stored, or none. */
export interface Commit {
  /** The run's own store, whose `kind` and `part` mean nothing here. The token is kept there for a day. */
  readonly home: ShelfName;
  /** Random. A commit whose token the store has was made already, and succeeds without a change. */
  readonly token: string;
  readonly shelves: readonly ShelfChanges[];
  readonly ids: readonly NewIds[];
  /** What sinks on the same client have staged, in the form that they and the backend agree on. */
  readonly writes: readonly unknown[];
}

export interface DueKey {
  readonly key: string;
  readonly due: number;
}

/**
 * Calls may overlap. Commits that share a store's name take turns, also between processes, so that
 * one whose reply was lost has ended before it is tried again.
 */
export interface Backend {
  /** The user's Kysely instance or Redis client. Stores with the same one share a commit. */
  readonly client: object;
  /** Whether an error is an outage. */
  readonly isTransient: (error: unknown) => boolean;
  /** The rows that it has of these keys. An id's text is empty. */
  load(shelf: ShelfName, keys: readonly string[], signal: AbortSignal): Promise<Map<string, Row>>;
  /** The first `most` of the entries that are due at or before `upTo`, earliest first. */
  due(shelf: ShelfName, upTo: number, most: number, signal: AbortSignal): Promise<DueKey[]>;
  count(shelf: ShelfName, signal: AbortSignal): Promise<number | undefined>;
  /**
   * Deletes a shelf's entries, or with an empty `part` all the entries and ids of its store, whose
   * name must take at most 64 characters in a URL.
   */
  clear(shelf: ShelfName, signal: AbortSignal): Promise<void>;
  /** Throws a `ConflictError` if the store is not as the commit expects. */
  commit(commit: Commit, signal: AbortSignal): Promise<void>;
}

/** Another process has committed some of the same keys or records first. */
export class ConflictError extends SluiceError {
  override name = 'ConflictError';
}
