// Times are milliseconds since 1970, flags are 0 or 1, and numbered ids come from `MetaRow.lastId`.
import type { InstanceStatus, JobStatus } from '../model/views.js';
import { Table } from './table.js';

const [bigint, text] = ['bigint', 'text'] as const;

/** The one row that every writer locks. */
export interface MetaRow {
  readonly format: number;
  readonly ownerId: string;
  readonly secret: string;
  readonly lastId: number;
  /** Rises with each change that another service may have to act on. */
  readonly revision: number;
  readonly registrations: number;
}

export const meta = new Table<MetaRow>('meta', {
  format: bigint,
  ownerId: text,
  secret: text,
  lastId: bigint,
  revision: bigint,
  registrations: bigint,
});

export interface VersionRow {
  readonly id: string;
  readonly name: string;
  readonly version: number;
  readonly registeredAt: number;
  readonly definition: string;
}

export const versions = new Table<VersionRow>('versions', {
  id: text,
  name: text,
  version: bigint,
  registeredAt: bigint,
  definition: text,
});

export interface InstanceRow {
  readonly id: string;
  /** Its root job, which has its input and gives its place among the instances. */
  readonly rootId: number;
  readonly workflow: string;
  readonly workflowId: string;
  readonly version: number;
  readonly keyHash: string | null;
  readonly status: InstanceStatus;
  readonly openJobs: number;
  readonly startedAt: number;
  readonly endedAt: number | null;
  /** When it will count as stuck. `null` once that has been raised, and after its end. */
  readonly stuckAt: number | null;
  readonly error: string | null;
}

export const instances = new Table<InstanceRow>('instances', {
  id: text,
  rootId: bigint,
  workflow: text,
  workflowId: text,
  version: bigint,
  keyHash: text,
  status: text,
  openJobs: bigint,
  startedAt: bigint,
  endedAt: bigint,
  stuckAt: bigint,
  error: text,
});

export interface JobRow {
  readonly id: number;
  readonly instanceId: string;
  readonly vertex: string;
  readonly parentId: number | null;
  /** Which of the plan's joins made it. */
  readonly joinIndex: number | null;
  /** Sorts in fan-out order. */
  readonly path: string;
  /** The join jobs that wait for it, as JSON. */
  readonly gates: string;
  /** For a join's job, how many open jobs it waits for. */
  readonly awaited: number;
  readonly status: JobStatus;
  /** Until it has succeeded, or failed and been handled. */
  readonly isOpen: number;
  readonly attempts: number;
  /** The attempts that count towards `retry`. */
  readonly failures: number;
  /** The attempts that were lost in a row. */
  readonly losses: number;
  readonly worker: string | null;
  readonly startedAt: number | null;
  readonly endedAt: number | null;
  readonly error: string | null;
  readonly stack: string | null;
  readonly result: string | null;
}

export const jobs = new Table<JobRow>('jobs', {
  id: bigint,
  instanceId: text,
  vertex: text,
  parentId: bigint,
  joinIndex: bigint,
  path: text,
  gates: text,
  awaited: bigint,
  status: text,
  isOpen: bigint,
  attempts: bigint,
  failures: bigint,
  losses: bigint,
  worker: text,
  startedAt: bigint,
  endedAt: bigint,
  error: text,
  stack: text,
  result: text,
});

/** Apart from its job, since SQLite writes a whole row again at each change. */
export interface InputRow {
  /** The job's. A join's job has no row until it is released. */
  readonly id: number;
  readonly input: string;
}

export const inputs = new Table<InputRow>('inputs', { id: bigint, input: text });

export interface QueueRow {
  /** The job's. */
  readonly id: number;
  /** Its workflow's id and its vertex. The jobs of one lane all need the same. */
  readonly lane: string;
  /** 0 unless it waits out a retry's delay. */
  readonly dueAt: number;
}

export const queue = new Table<QueueRow>('queue', { id: bigint, lane: text, dueAt: bigint });

/** An attempt that holds a place on a worker. */
export interface AttemptRow {
  readonly id: number;
  readonly jobId: number;
  readonly attempt: number;
  readonly instanceId: string;
  readonly lane: string;
  readonly worker: string;
  /** It was told to stop, and whatever it reports only frees its place. */
  readonly isStopped: number;
  readonly hasParts: number;
  /** These two are set when its success has come, perhaps ahead of some events. */
  readonly eventCount: number | null;
  readonly result: string | null;
}

export const attempts = new Table<AttemptRow>('attempts', {
  id: bigint,
  jobId: bigint,
  attempt: bigint,
  instanceId: text,
  lane: text,
  worker: text,
  isStopped: bigint,
  hasParts: bigint,
  eventCount: bigint,
  result: text,
});

/** Some events of an attempt that has not yet succeeded. */
export interface PartRow {
  readonly id: number;
  readonly attemptId: number;
  readonly firstEvent: number;
  readonly eventCount: number;
  readonly bytes: number;
  readonly events: string;
}

export const parts = new Table<PartRow>('parts', {
  id: bigint,
  attemptId: bigint,
  firstEvent: bigint,
  eventCount: bigint,
  bytes: bigint,
  events: text,
});

/** Some of the input of a join's job. */
export interface GatheredRow {
  readonly jobId: number;
  readonly bytes: number;
  /** A line for each event: its path, its vertex and its payload as JSON, with tabs between. */
  readonly entries: string;
}

export const gathered = new Table<GatheredRow>('gathered', {
  jobId: bigint,
  bytes: bigint,
  entries: text,
});

/** An instance's jobs by vertex or, where `scope` is `ALL_INSTANCES`, instances by workflow. */
export interface CountRow {
  readonly scope: string;
  readonly name: string;
  readonly status: JobStatus;
  readonly total: number;
}

export const ALL_INSTANCES = '*';

export const counts = new Table<CountRow>('counts', {
  scope: text,
  name: text,
  status: text,
  total: bigint,
});

export interface WorkerRow {
  readonly id: string;
  /** A dead or gone worker is remembered for a while, so that a late beat cannot bring it back. */
  readonly state: 'alive' | 'closing' | 'dead' | 'gone';
  /** For a worker inside a service, its process as JSON. Others are reached through the broker. */
  readonly home: string | null;
  readonly offer: string;
  readonly beat: number;
  readonly seenAt: number;
  /** For how long each service has ticked since its last beat, as JSON. */
  readonly silence: string;
  /** The attempts that its beats leave out, as JSON. */
  readonly unlisted: string;
}

export const workers = new Table<WorkerRow>('workers', {
  id: text,
  state: text,
  home: text,
  offer: text,
  beat: bigint,
  seenAt: bigint,
  silence: text,
  unlisted: text,
});

export interface LetterRow {
  readonly id: number;
  readonly address: string;
  /** Until then, one service is delivering it. */
  readonly claimedUntil: number;
  readonly body: string;
}

export const outbox = new Table<LetterRow>('outbox', {
  id: bigint,
  address: text,
  claimedUntil: bigint,
  body: text,
});

export interface AuditRow {
  readonly id: number;
  readonly at: number;
  readonly author: string;
  readonly action: string;
  readonly workflow: string | null;
  readonly instanceId: string | null;
  readonly jobId: number | null;
  readonly vertex: string | null;
  readonly detail: string | null;
}

export const audit = new Table<AuditRow>('audit', {
  id: bigint,
  at: bigint,
  author: text,
  action: text,
  workflow: text,
  instanceId: text,
  jobId: bigint,
  vertex: text,
  detail: text,
});
