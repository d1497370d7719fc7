// The operators, `pull`, `sink` and the run functions. It loads no driver, and all but `workers`
// also runs in a browser.
export { acknowledge } from '../../operators/acknowledge.js';
export { batch } from '../../operators/batch.js';
export { type BatchOptions } from '../strategies/batching/batch-stage.js';
export { broadcast } from '../../operators/broadcast.js';
export { distribute, type DistributeOptions } from '../../operators/distribute.js';
export { dropping, type DroppingOptions } from '../../operators/dropping.js';
export { lockstep } from '../../operators/lockstep.js';
export { lookup, type Found } from '../../operators/lookup.js';
export type { LookupOptions } from '../strategies/lookup/options.js';
export { parallel, type ParallelOptions } from '../../operators/parallel.js';
export { queue } from '../../operators/queue.js';
export { type QueueOptions } from '../strategies/queueing/queue-stage.js';
export { rateLimit, type RateLimitOptions } from '../../operators/rate-limit.js';
export { route, type RouteCase } from '../../operators/route.js';
export { scheduled, type ScheduledOptions } from '../../operators/scheduled.js';
export { sequential } from '../../operators/sequential.js';
export { shard, type ShardOptions, type StatefulShardOptions } from '../../operators/shard.js';
export { unbatch } from '../../operators/unbatch.js';
export { untilDrain } from '../../operators/until-drain.js';
export { workers, type WorkersOptions } from '../../operators/workers.js';

export { generate, type GenerateOptions } from '../../sources/generate.js';
export { paginate } from '../../sources/paginate.js';
export type { PageFacts, PageResponse, PaginateOptions, RecordsIn } from '../io/paging/options.js';
export { PageError } from '../io/paging/page.js';
export type { CheckpointStore } from '../io/connector/checkpoint.js';
export { pull, type PullOptions } from '../../sources/pull.js';

export { discard } from '../../sinks/discard.js';
export { iterate, type IterateOptions } from '../../sinks/iterate.js';
export { sink, type CustomSinkOptions } from '../../sinks/sink.js';

export { type DrainOptions, type RunHandle } from '../kernel/flow/start.js';
export type { RunOptions, RunStore } from '../kernel/flow/run-options.js';
export type { DrainCue } from '../kernel/flow/drain-on.js';
export type { Happening, RunEvent } from '../base/events.js';
export type { Health, StageHealth } from '../kernel/meters/health.js';
export type { Lag } from '../kernel/meters/lag.js';
export type { RunTracer } from '../kernel/runs/tracing.js';
export { run, start } from '../../sinks/run.js';
export {
  AbortError,
  DrainTimeoutError,
  OptionError,
  OverflowError,
  PartialWriteError,
  ReceiptError,
  SluiceError,
  TimeoutError,
} from '../base/errors.js';

export { findCapacity, type FindCapacityOptions } from '../apps/capacity/find-capacity.js';
export type { Capacity } from '../apps/capacity/sweep.js';
export type { CapacityPoint } from '../apps/capacity/trial.js';

export { StateError } from '../strategies/stores/format.js';
export type { IdOption, RecordId } from '../strategies/stores/format.js';
export { ConflictError } from '../strategies/stores/backend.js';
export { aggregate } from '../../operators/aggregate.js';
export type {
  AggregateOptions,
  TimeWindow,
  WindowResult,
} from '../strategies/time/aggregate-options.js';
export type { KeyedOptions, TimeOptions } from '../strategies/time/options.js';
export { TimeError, type EventTime } from '../strategies/time/event-time.js';
export { join, type JoinResult } from '../../operators/join.js';
export type { Joined, JoinKeep, JoinOptions } from '../strategies/time/join-stage.js';
export type { CommitStats } from '../kernel/meters/stats.js';
export { dedupe, type DedupeOptions } from '../../operators/dedupe.js';
export { memoryState, type MemoryStateOptions } from '../strategies/state/memory.js';
export type { KeyState, StateContext, StatefulHandler } from '../strategies/state/stateful-lane.js';
export type { ExpiringStateOptions, StateStore } from '../strategies/stores/store.js';
export { WorkerError } from '../strategies/pool/worker-error.js';
export { LimiterError } from '../strategies/rate/shared-permits.js';

export { PoolFullError } from '../strategies/scheduler/pipeline.js';
export { createScheduler, type PartitionScheduler } from '../strategies/scheduler/scheduler.js';
export type { PartContext, PartHandler } from '../strategies/scheduler/parts.js';
export type {
  PipelineSettings,
  PoolOptions,
  SchedulerOptions,
} from '../strategies/scheduler/settings.js';
export type {
  PoolStats,
  ScheduledBatchStats,
  SchedulerStats,
} from '../strategies/scheduler/stats.js';
export type { Obstacle } from '../strategies/scheduler/turns.js';

export type {
  BatchSourceOptions,
  Identified,
  StreamSourceOptions,
} from '../io/connector/options.js';
export type { RecordOf, SinkOptions } from '../io/connector/sink.js';
export type { Log, LogLevel } from '../base/log.js';
export type { Key } from '../base/key.js';
export type { DeadLetter, OnError } from '../kernel/flow/on-error.js';
export type { AnyIterable, SourceInput } from '../kernel/flow/reader.js';
export type { StageOptions } from '../kernel/flow/stage.js';
export type {
  Diagnosis,
  Latency,
  LatencyHistogram,
  RecentError,
  RunStats,
  StageOutage,
  StageStats,
  Tuning,
} from '../kernel/meters/stats.js';
export type { StageQueue } from '../kernel/flow/controls.js';
export {
  adaptive,
  type Adaptive,
  type AdaptiveOptions,
  type Concurrency,
} from '../kernel/lanes/adaptive.js';
export type { Handler, HandlerContext } from '../kernel/lanes/handler.js';
export type { HandlerOptions } from '../strategies/handlers/options.js';
export type { RetryOptions } from '../base/retry.js';
export type { WorkerContext, WorkerModule } from '../strategies/pool/module.js';
export type { CallLimit, CallLimits, RateLimit } from '../strategies/rate/options.js';
export type { RedisScripting } from '../strategies/redis/scripts.js';
export type { StockLimits } from '../kernel/runs/run.js';
