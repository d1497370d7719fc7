import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { sleep } from '../../base/clock.js';
import type { CheckRun } from './check-run.js';

interface Resource {
  readonly type: string;
  readonly hasRef: () => boolean | undefined;
}

/**
 * Demands that no timer, socket, thread or process that `scenario` starts keeps the process alive.
 * They are told by their async context, so those of the test runner and other tests do not count.
 */
export async function demandNoLeaks(
  check: CheckRun,
  scenario: (check: CheckRun) => Promise<void>,
): Promise<void> {
  const context = new AsyncLocalStorage<true>();
  const resources = new Map<number, Resource>();
  const hook = createHook({
    init(id, type, _trigger, resource: Partial<Resource>) {
      if (!context.getStore() || !resource.hasRef) return;
      resources.set(id, { type, hasRef: resource.hasRef.bind(resource) });
    },
    destroy(id) {
      resources.delete(id);
    },
  }).enable();
  check.onEnd(() => {
    hook.disable();
    context.disable();
  });

  await context.run(true, scenario, check);
  // No event tells of an `unref`, so this has to look again and again.
  while (!check.isOver) {
    const alive = [...resources.values()].filter(({ hasRef }) => hasRef());
    if (alive.length === 0) return;
    const types = [...new Set(alive.map(({ type }) => type))].join(', ');
    await check.wait(`the end of what keeps the process alive: ${types}`, sleep(1));
  }
}
