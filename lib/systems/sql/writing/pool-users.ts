import type { AnyKysely } from '../dialect.js';
import { poolOf } from '../kysely-internals.js';

const sinks = new WeakMap<object, number>();

/** Notes that a sink writes through the pool of `db`, until the function that this gives is called. */
export function noteSink(db: AnyKysely): () => void {
  const add = (count: number): void => {
    sinks.set(poolOf(db), (sinks.get(poolOf(db)) ?? 0) + count);
  };
  add(1);
  return () => {
    add(-1);
  };
}

export const hasSink = (db: AnyKysely): boolean => Boolean(sinks.get(poolOf(db)));
