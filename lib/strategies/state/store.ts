import { wallTime } from '../../base/clock.js';
import { having, text, whole, type Rule } from '../../base/options.js';

/** Text, or nothing for a key that has no state. */
export type Stored = string | undefined;

/** One subscription's access to a store. Calls for one key never overlap. */
export interface StateAccess {
  readonly load: (key: string) => Promise<Stored> | Stored;
  readonly save: (key: string, state: Stored) => Promise<unknown> | undefined;
  /** State expires, so it is saved even when it is unchanged. */
  readonly expires: boolean;
  /** Whether an error is an outage that is worth retrying. */
  readonly isTransient?: (error: unknown) => boolean;
}

/** Where `shard` keeps a value of type `S` for each key. */
export interface StateStore<S> {
  readonly open: () => StateAccess;
  /** Never set. It carries the type. */
  readonly example?: (state: S) => S;
}

export interface ExpiringStateOptions {
  /** A key's state is forgotten this long after its latest record. */
  readonly ttlMs?: number;
}

export const storeRule = having('what memoryState(), sqlState() or redisState() gives', 'open');

export const ttlRule: Rule = whole(1, 100 * 365 * 24 * 3_600_000);

export const LONGEST_NAME = 100;

export const stateNameRule: Rule = {
  takes: `a name of 1 to ${LONGEST_NAME} characters`,
  accepts: (value) => text.accepts(value) && (value as string).length <= LONGEST_NAME,
};

/** Says yes at first and then once in each `ms`, so that expired state is swept without a timer. */
export function everySoOften(ms: number | undefined): () => boolean {
  let dueAt = 0;
  return () => {
    if (ms === undefined || wallTime() < dueAt) return false;
    dueAt = wallTime() + ms;
    return true;
  };
}
