/** The second argument of a worker module's function. */
export interface WorkerContext {
  /** Counts from 1. */
  readonly attempt: number;
  /** From 0 to `count` - 1. A worker that replaces another has its number. */
  readonly worker: number;
}

/** What the module of `workers` exports. Each function may be async. */
export interface WorkerModule {
  readonly default: (value: never, context: WorkerContext) => unknown;
  readonly setup?: (data: never, context: Pick<WorkerContext, 'worker'>) => unknown;
  readonly teardown?: () => unknown;
}
