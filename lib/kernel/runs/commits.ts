// What the kernel knows of commits. A run has them once a stage keeps state or time, or `start` is given a store.
import type { CommitStats } from '../meters/stats.js';
import type { Receipt } from './receipt.js';

/** For a source whose messages may come again in any order. A commit stores their ids. */
export interface ByIds<T> {
  /** Names what is read, such as a stream and its group, and never the reader. */
  readonly scope: string;
  /** Two sources with this scope may read different things, and are told apart by their order. */
  readonly isOwnScope?: boolean;
  /** One for each record. A record without one is new each time that it comes. */
  readonly idsOf: (item: T) => readonly (string | undefined)[];
  /** The system delivers it for the first time, so its ids need not be looked up. */
  readonly isNew?: (item: T) => boolean;
  /** How long an id is kept. An hour by default. */
  readonly keepMs?: number;
  /** What `nack` hands back comes again by itself, so the source stays open through a rollback. */
  readonly staysOpen?: boolean;
}

/** For a source that can go on from a position. A commit stores that of each partition. */
export interface ByPosition<T> {
  /** Names what is read, such as a file's path. */
  readonly scope: string;
  /**
   * The position after the item, or after only its first `count` records if there is one. For a position
   * that is costly to spell, give a function: only that of a commit's last item is called.
   */
  readonly positionOf: (item: T, count?: number) => string | (() => string) | undefined;
  /** Once a run has read it to its end, the next starts over. */
  readonly startsOver?: boolean;
}

/** What a source adds to take part in commits and watermarks. */
export interface CommitHooks<T> {
  /** How a store knows what it has had. `null` accepts repeats. */
  readonly tracking?: ByIds<T> | ByPosition<T> | null;
  /** Each partition has its own order, position and watermark. There is one by default. */
  readonly partitionOf?: (item: T) => string;
  /** Those that are read now, so that one holds the watermark before its first record. */
  readonly partitions?: () => Iterable<string>;
  /**
   * For a source that processes share by its partitions: those of them all, or none until that is known.
   * They can then share `aggregate` and `join` too. Call `context.refresh()` when either list changes.
   */
  readonly allPartitions?: () => Iterable<string>;
  /** Whether a partition has had all that its system has. By default all have, while a read waits. */
  readonly isCaughtUp?: (partition: string) => boolean;
  /**
   * Whether older records are yet to come, such as those of a dead reader. They hold the watermark.
   * One counts until `read` has yielded it.
   */
  readonly hasStragglers?: () => PromiseLike<boolean> | boolean;
  /** Whether an item is one of those. It holds the watermark until it has gone on. */
  readonly isStraggler?: (item: T) => boolean;
  /** Somebody waits for each acknowledgement, so even a busy run commits as soon as an item is finished. */
  readonly isAwaited?: boolean;
  /** When it ends, more is left for a later run, as after a `snapshot`. So windows stay open. */
  readonly isOngoing?: boolean;
}

/** An item that may go on now. */
export interface Admitted<T> {
  readonly item: T;
  readonly receipt: Receipt;
  /** The indexes of its records that the store has had. */
  readonly repeats?: ReadonlySet<number> | undefined;
  /** To be told of each record that finishes on its own. */
  readonly onFinished?: ((index: number) => void) | undefined;
}

/** Stands between a source's reading and its emitting, and decides when it acknowledges. */
export interface Account<T> {
  readonly hasStore: boolean;
  /** It has no item that has yet to go on. */
  readonly isEmpty: boolean;
  wantsMore(hasRoom: boolean): boolean;
  offer(item: T): void;
  next(): Admitted<T> | undefined;
  /** The input is over. If this says no, it wakes the source later. */
  mayEnd(): boolean;
  /** What the last commit has stored for a partition. */
  position?(partition: string): Promise<string | undefined>;
  /** Its partitions have changed hands. Resolves once nothing out of date is cached of the store. */
  refresh(): Promise<void>;
  stop(): void;
}

/** A source, as its account sees it. */
export interface Enlisted<Member> {
  readonly name: string;
  readonly member: Member;
  readonly hooks: CommitHooks<unknown> & {
    readonly ack?: unknown;
    readonly isEndless?: boolean;
    /** How many records an item has, if not one. */
    readonly sizeOf?: (item: unknown) => number;
  };
  /** Its input has ended by itself. */
  readonly isAtEnd: boolean;
  /** It has had all that its system has, as of a moment ago. */
  readonly isCaughtUp: boolean;
  /** It reads for one value of an operator such as `concatMap`, which holds that value's receipt. */
  readonly isInner: boolean;
  /** A read is under way. */
  readonly isReading: boolean;
  acknowledge(item: unknown, finished: boolean): void;
  /** For an item that no commit covers. Acknowledges it, but not before its changes are stored. */
  settle(item: unknown, finished: boolean): void;
  flushOwn(): void;
  /** Closes its input, and opens it again. */
  readAgain(): void;
  wake(): void;
}

/** The commits of one run. */
export interface RunCommits<Member> {
  /** Sources are held back until nothing is under way. */
  readonly isCutting: boolean;
  /** Its stages have left, and all that they did is stored or discarded. */
  readonly isSpent: boolean;
  /** Nothing, unless the run has a store. */
  readonly stats: CommitStats | undefined;
  enlist(source: Enlisted<Member>, hasBegun: boolean): Account<unknown>;
  /**
   * Counts a value that came with no receipt. During a cut, `take` is called later. One that `isEmpty`
   * holds no record, so a rollback loses nothing with it.
   */
  admit(take: (receipt: Receipt) => void, isEmpty: boolean): void;
  /** Says later whether what has been done so far is stored. With no store, it says yes at once. */
  afterCommit(settle: (isCommitted: boolean) => void): void;
  cutNow(): void;
  /** A source is starved, so commit as soon as nothing is under way. */
  hurry(): void;
  /** Records live on where they cannot be followed, so only the end of the run is a safe cut. */
  waitForEnd(): void;
  /** The pipeline has completed. Calls `then` after the last commit. */
  finish(then: () => void): void;
  abort(): void;
}
