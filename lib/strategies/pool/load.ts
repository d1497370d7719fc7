import { importModule } from '../../base/import-module.js';
import type { WorkerModule } from './module.js';

interface Exports {
  readonly default?: unknown;
}

export async function load(url: string): Promise<WorkerModule> {
  const namespace = (await importModule(url)) as Exports;
  // The exports of a CommonJS module are the default export of its namespace.
  for (const exports of [namespace, namespace.default as Exports | undefined]) {
    if (typeof exports?.default === 'function') return exports as WorkerModule;
  }
  throw new TypeError('Its default export must be a function.');
}
