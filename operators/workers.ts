import type { OperatorFunction } from 'rxjs';
import {
  callable,
  checkArgument,
  checkOptions,
  flag,
  oneOf,
  type Rule,
  type Rules,
} from '../lib/base/options.js';
import { handlerRules, workerCountRule } from '../lib/strategies/handlers/options.js';
import type { WorkerModule } from '../lib/strategies/pool/module.js';
import { poolOperator, type PoolStageOptions } from '../lib/strategies/pool/pool-stage.js';

export interface WorkersOptions<T, Data = unknown, R = unknown> extends PoolStageOptions<T, R> {
  /** `'thread'` by default. */
  readonly kind?: 'thread' | 'process';
  /** Each worker's `setup` gets a clone of it. */
  readonly data?: Data;
}

type InputOf<Module extends WorkerModule> = Parameters<Module['default']>[0];
type ResultOf<Module extends WorkerModule> = Awaited<ReturnType<Module['default']>>;
type DataOf<Module> = Module extends { setup: (data: infer Data, ...rest: never[]) => unknown }
  ? Data
  : unknown;

/** A `URL`, said without the DOM's or Node's types. */
type ModuleUrl = string | { readonly href: string };

const moduleRule: Rule = {
  takes: "a file URL or an absolute path, such as new URL('./step.js', import.meta.url)",
  accepts: (value) =>
    (typeof value === 'string' || value instanceof URL) &&
    /^(file:|data:|[/\\]|[a-z]:[/\\])/i.test(String(value)),
};

const rules: Rules<WorkersOptions<never>> = {
  ...handlerRules,
  kind: oneOf('thread', 'process'),
  count: workerCountRule,
  key: callable,
  ordered: flag,
  data: { takes: 'anything that can be cloned', accepts: () => true },
};

/**
 * Runs the default export of a module on each value, in `count` threads or processes.
 *
 * It holds up to 512 values for each worker, and as few as 2 if they are slow or large. `prefetch` more
 * wait: twice `count` and at least 16, or 1,000 with `key`.
 */
export function workers<T, R>(
  moduleUrl: ModuleUrl,
  options?: WorkersOptions<T, unknown, R>,
): OperatorFunction<T, R>;
/** Takes its types from the module: `workers<typeof import('./step.js')>(url)`. */
export function workers<Module extends WorkerModule>(
  moduleUrl: ModuleUrl,
  options?: WorkersOptions<InputOf<Module>, DataOf<Module>, ResultOf<Module>>,
): OperatorFunction<InputOf<Module>, ResultOf<Module>>;
export function workers<T, R>(
  moduleUrl: ModuleUrl,
  options: WorkersOptions<T, unknown, R> = {},
): OperatorFunction<T, R> {
  checkArgument('workers', 'moduleUrl', moduleUrl, moduleRule);
  checkOptions('workers', options, rules);
  const { name = 'workers', kind = 'thread', count, key, data, timeoutMs } = options;
  const url = typeof moduleUrl === 'string' ? moduleUrl : moduleUrl.href;
  return poolOperator(options, async (host) => {
    const { createPool } = await import('../lib/strategies/pool/pool.js');
    return createPool({ name, url, kind, count, data, timeoutMs, isKeyed: !!key }, host);
  });
}
