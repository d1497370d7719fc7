import { sql } from 'kysely';
import { filter, firstValueFrom, mergeMap, startWith, Subject } from 'rxjs';
import { withDeadline } from '../../../base/deadline.js';
import type { Instance } from '../model/views.js';
import { isInstanceId } from '../store/ids.js';
import { viewInstance } from '../store/queries.js';
import { isAmong } from '../store/session.js';
import { instances } from '../store/tables.js';
import type { Engine } from './engine.js';

/** The callers who wait for instances to end. */
export class Waits {
  readonly #engine: Engine;
  readonly #waiters = new Map<string, Set<Subject<void>>>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async until(id: string, signal: AbortSignal | undefined): Promise<Instance> {
    const waiter = new Subject<void>();
    const waiters = this.#waiters.get(id) ?? new Set();
    this.#waiters.set(id, waiters.add(waiter));
    const ended$ = waiter.pipe(
      startWith(undefined),
      mergeMap(() => this.#engine.read((session) => viewInstance(session, id), true)),
      filter(({ status }) => status !== 'running'),
    );
    try {
      return await withDeadline(() => firstValueFrom(ended$), {
        timeoutMs: null,
        signals: [signal],
      });
    } finally {
      waiters.delete(waiter);
      if (waiters.size === 0) this.#waiters.delete(id);
    }
  }

  wake(ids: readonly string[]): void {
    for (const id of ids) for (const waiter of this.#waiters.get(id) ?? []) waiter.next();
  }

  /** Finds the instances that another service has ended, and perhaps pruned since. */
  async look(): Promise<void> {
    const ids = [...this.#waiters.keys()].filter(isInstanceId);
    if (ids.length === 0) return;
    const rows = await this.#engine.read((session) => {
      const which = sql`where ${isAmong(session, 'id', ids)} and status = 'running'`;
      return instances.select(session, which, ['id']);
    }, true);
    const running = new Set(rows.map(({ id }) => id));
    this.wake(ids.filter((id) => !running.has(id)));
  }

  failAll(error: unknown): void {
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.error(error);
  }
}
