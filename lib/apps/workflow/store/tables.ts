// Times are milliseconds since 1970, flags are 0 or 1, and numbered ids come from `MetaRow.lastId`.
import type { InstanceStatus, JobStatus } from '../model/views.js';
import { StoreTable, type ColumnType, type RowOf } from './table.js';

const bigint = 'bigint' as ColumnType<number>;
const text = 'text' as ColumnType<string>;
const orNull = <Value>(type: ColumnType<Value>): ColumnType<Value | null> => type;

/** The one row that every writer locks. */
export const meta = new StoreTable('meta', {
  format: bigint,
  ownerId: text,
  secret: text,
  lastId: bigint,
  /** Rises with each change that another service may have to act on. */
  revision: bigint,
  registrations: bigint,
});
export type MetaRow = RowOf<typeof meta>;

export const versions = new StoreTable('versions', {
  id: text,
  name: text,
  version: bigint,
  registeredAt: bigint,
  definition: text,
});
export type VersionRow = RowOf<typeof versions>;

export const instances = new StoreTable('instances', {
  id: text,
  /** Its root job, which has its input and gives its place among the instances. */
  rootId: bigint,
  workflow: text,
  workflowId: text,
  version: bigint,
  keyHash: orNull(text),
  status: text as ColumnType<InstanceStatus>,
  openJobs: bigint,
  startedAt: bigint,
  endedAt: orNull(bigint),
  /** When it will count as stuck. `null` once that has been raised, and after its end. */
  stuckAt: orNull(bigint),
  error: orNull(text),
});
export type InstanceRow = RowOf<typeof instances>;

export const jobs = new StoreTable('jobs', {
  id: bigint,
  instanceId: text,
  vertex: text,
  parentId: orNull(bigint),
  /** Which of the plan's joins made it. */
  joinIndex: orNull(bigint),
  /** Sorts in fan-out order. */
  path: text,
  /** The join jobs that wait for it, as JSON. */
  gates: text,
  /** For a join's job, how many open jobs it waits for. */
  awaited: bigint,
  status: text as ColumnType<JobStatus>,
  /** Until it has succeeded, or failed and been handled. */
  isOpen: bigint,
  attempts: bigint,
  /** The attempts that count towards `retry`. */
  failures: bigint,
  /** The attempts that were lost in a row. */
  losses: bigint,
  worker: orNull(text),
  startedAt: orNull(bigint),
  endedAt: orNull(bigint),
  error: orNull(text),
  stack: orNull(text),
  result: orNull(text),
});
export type JobRow = RowOf<typeof jobs>;

/** Apart from its job, since SQLite writes a whole row again at each change. */
export const inputs = new StoreTable('inputs', {
  /** The job's. A join's job has no row until it is released. */
  id: bigint,
  input: text,
});
export type InputRow = RowOf<typeof inputs>;

export const queue = new StoreTable('queue', {
  /** The job's. */
  id: bigint,
  /** Its workflow's id and its vertex. The jobs of one lane all need the same. */
  lane: text,
  /** 0 unless it waits out a retry's delay. */
  dueAt: bigint,
});
export type QueueRow = RowOf<typeof queue>;

/** An attempt that holds a place on a worker. */
export const attempts = new StoreTable('attempts', {
  id: bigint,
  jobId: bigint,
  attempt: bigint,
  instanceId: text,
  lane: text,
  worker: text,
  /** It was told to stop, and whatever it reports only frees its place. */
  isStopped: bigint,
  hasParts: bigint,
  /** These two are set when its success has come, perhaps ahead of some events. */
  eventCount: orNull(bigint),
  result: orNull(text),
});
export type AttemptRow = RowOf<typeof attempts>;

/** Some events of an attempt that has not yet succeeded. */
export const parts = new StoreTable('parts', {
  id: bigint,
  attemptId: bigint,
  firstEvent: bigint,
  eventCount: bigint,
  bytes: bigint,
  events: text,
});
export type PartRow = RowOf<typeof parts>;

/** Some of the input of a join's job. */
export const gathered = new StoreTable('gathered', {
  jobId: bigint,
  bytes: bigint,
  /** A line for each event: its path, its vertex and its payload as JSON, with tabs between. */
  entries: text,
});
export type GatheredRow = RowOf<typeof gathered>;

/** The last lines of an attempt. */
export const logs = new StoreTable('logs', {
  jobId: bigint,
  attempt: bigint,
  /** How many lines it has had. */
  total: bigint,
  /** As JSON. */
  lines: text,
});
export type LogRow = RowOf<typeof logs>;

export const ALL_INSTANCES = '*';

/** An instance's jobs by vertex or, where `scope` is `ALL_INSTANCES`, instances by workflow. */
export const counts = new StoreTable('counts', {
  scope: text,
  name: text,
  status: text as ColumnType<JobStatus | 'pruned'>,
  total: bigint,
});
export type CountRow = RowOf<typeof counts>;

export const workers = new StoreTable('workers', {
  id: text,
  /** A dead or gone worker is remembered for a while, so that a late beat cannot bring it back. */
  state: text as ColumnType<'alive' | 'closing' | 'dead' | 'gone'>,
  /** For a worker inside a service, its process as JSON. Others are reached through the broker. */
  home: orNull(text),
  offer: text,
  beat: bigint,
  seenAt: bigint,
  /** For how long each service has ticked since its last beat, as JSON. */
  silence: text,
  /** The attempts that its beats leave out, as JSON. */
  unlisted: text,
});
export type WorkerRow = RowOf<typeof workers>;

export const outbox = new StoreTable('outbox', {
  id: bigint,
  address: text,
  /** Until then, one service is delivering it. */
  claimedUntil: bigint,
  body: text,
});
export type LetterRow = RowOf<typeof outbox>;

export const audit = new StoreTable('audit', {
  id: bigint,
  at: bigint,
  author: text,
  action: text,
  workflow: orNull(text),
  instanceId: orNull(text),
  jobId: orNull(bigint),
  vertex: orNull(text),
  detail: orNull(text),
});
export type AuditRow = RowOf<typeof audit>;
