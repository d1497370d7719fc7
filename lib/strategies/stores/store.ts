import { text, whole, type Rule } from '../../base/options.js';
import type { RunStore } from '../../kernel/flow/run-options.js';
import type { Backend } from './backend.js';

/** Where a run or a stage keeps its state. For `shard`, each key has a value of type `S`. */
export interface StateStore<S = unknown> extends RunStore {
  /** Never set. It carries the type. */
  readonly example?: (state: S) => S;
}

/** What a `StateStore` is inside. With no backend it is in memory. */
export interface StoreSettings {
  readonly backend?: Backend;
  readonly name: string;
  readonly table?: string;
  readonly ttlMs?: number | undefined;
  readonly maxKeys?: number | undefined;
}

export const settingsOfStore = (store: RunStore): StoreSettings =>
  store as RunStore & StoreSettings;

export interface ExpiringStateOptions {
  /** `shard` forgets a key's state this long after its latest record. */
  readonly ttlMs?: number;
}

export const ttlRule: Rule = whole(1, 100 * 365 * 24 * 3_600_000);

export const LONGEST_NAME = 100;

export const stateNameRule: Rule = {
  takes: `a name of 1 to ${LONGEST_NAME} characters`,
  accepts: (value) => text.accepts(value) && (value as string).length <= LONGEST_NAME,
};
