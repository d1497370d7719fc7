import { sql } from 'kysely';
import type { Instance } from '../model/views.js';
import { isInstanceId } from '../store/ids.js';
import { viewInstance } from '../store/queries.js';
import { isAmong } from '../store/session.js';
import { instances } from '../store/tables.js';
import type { Engine } from './engine.js';

interface Waiter {
  readonly wake: () => void;
  readonly fail: (error: unknown) => void;
}

/** The callers who wait for instances to end. */
export class Waits {
  readonly #engine: Engine;
  readonly #waiters = new Map<string, Set<Waiter>>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async until(id: string, signal: AbortSignal | undefined): Promise<Instance> {
    signal?.throwIfAborted();
    let waiter!: Waiter;
    const ended = new Promise<Instance>((resolve, fail) => {
      const wake = (): void => {
        const look = this.#engine.read((session) => viewInstance(session, id), true);
        look.then((instance) => {
          if (instance.status !== 'running') resolve(instance);
        }, fail);
      };
      waiter = { wake, fail };
    });
    const abort = (): void => {
      waiter.fail(signal?.reason);
    };
    const waiters = this.#waiters.get(id) ?? new Set();
    this.#waiters.set(id, waiters.add(waiter));
    signal?.addEventListener('abort', abort);
    waiter.wake();
    try {
      return await ended;
    } finally {
      signal?.removeEventListener('abort', abort);
      waiters.delete(waiter);
      if (waiters.size === 0) this.#waiters.delete(id);
    }
  }

  wake(ids: readonly string[]): void {
    for (const id of ids) for (const { wake } of this.#waiters.get(id) ?? []) wake();
  }

  /** Finds the instances that another service has ended. */
  async look(): Promise<void> {
    const ids = [...this.#waiters.keys()].filter(isInstanceId);
    if (ids.length === 0) return;
    const rows = await this.#engine.read((session) => {
      const ended = sql`where ${isAmong(session, 'id', ids)} and status <> 'running'`;
      return instances.select(session, ended, ['id']);
    }, true);
    this.wake(rows.map(({ id }) => id));
  }

  failAll(error: unknown): void {
    for (const waiters of this.#waiters.values()) for (const { fail } of waiters) fail(error);
  }
}
