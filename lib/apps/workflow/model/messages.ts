// What services and workers tell each other. Any message may come twice, late or out of order.
import type { MonoTypeOperatorFunction, Observable } from 'rxjs';
import type { ExecutorName } from './definition.js';
import type { Json } from './json.js';
import type { WorkflowLimits } from './limits.js';
import type { LogTail } from './log-tail.js';
import type { Amounts } from './plan.js';

export interface AttemptId {
  readonly jobId: string;
  readonly attempt: number;
}

export const keyOf = ({ jobId, attempt }: AttemptId): string => `${jobId} ${attempt}`;

/** An attempt and how to run it, less its input. */
export interface Assignment extends AttemptId {
  readonly instanceId: string;
  readonly workflow: string;
  readonly vertex: string;
  readonly executor: ExecutorName;
  readonly actor?: string;
  readonly job?: string;
  readonly image?: string;
  readonly timeoutMs?: number;
  readonly needs: Amounts;
  readonly limits: WorkflowLimits;
}

export interface RunOrder extends Assignment {
  readonly kind: 'run';
  readonly input: Json;
}

interface StopOrder extends AttemptId {
  readonly kind: 'stop';
}

/** From a service to one worker. */
export type WorkerOrder = RunOrder | StopOrder;

export interface AddressedOrder {
  readonly worker: string;
  readonly order: WorkerOrder;
}

/** What a worker can run, and how much of it at once. */
export interface Offer {
  readonly executors: readonly ExecutorName[];
  readonly actors: readonly string[];
  readonly hasJobFiles: boolean;
  readonly concurrency: number;
  readonly resources: Amounts;
}

export interface RaisedEvent {
  readonly type: string;
  readonly payload: Json;
}

export type AttemptOutcome =
  | { readonly status: 'succeeded'; readonly result: Json }
  | {
      readonly status: 'failed';
      readonly error: string;
      readonly stack?: string;
      /** Another attempt would fail alike, as when a limit is passed. */
      readonly isFinal?: boolean;
    }
  /** Its process or pod vanished. It runs again, and uses up none of its retries. */
  | { readonly status: 'lost'; readonly error: string }
  /** It was ordered to stop, or its worker is closing. */
  | { readonly status: 'stopped' };

/** Some events of an attempt. The last report has the outcome, which counts once all have come. */
export interface AttemptReport extends AttemptId {
  readonly kind: 'attempt';
  /** How many events the attempt raised before these. */
  readonly first: number;
  readonly events: readonly RaisedEvent[];
  readonly outcome?: AttemptOutcome;
  /** A service of a release that keeps no logs ignores it. */
  readonly log?: LogTail;
}

/** A report that brings an attempt's log, and nothing else. */
export function logReport({ jobId, attempt }: AttemptId, log: LogTail): AttemptReport {
  return { kind: 'attempt', jobId, attempt, first: 0, events: [], log };
}

/** The report that ends an attempt without its events. */
export function endReport({ jobId, attempt }: AttemptId, outcome: AttemptOutcome): AttemptReport {
  return { kind: 'attempt', jobId, attempt, first: 0, events: [], outcome };
}

/** A worker sends this when it starts, and then once a beat. */
export interface AliveReport {
  readonly kind: 'alive';
  readonly worker: string;
  /** Counts from 1, so that a late or repeated one can be told. */
  readonly beat: number;
  readonly offer: Offer;
  /** Attempts that it has been given, and whose last report it has not yet sent. */
  readonly holding: readonly AttemptId[];
  /** It takes no more jobs, and finishes those that it has. */
  readonly isClosing: boolean;
}

interface GoneReport {
  readonly kind: 'gone';
  readonly worker: string;
}

/**
 * A service sends this to the services once a beat. A worker's silence is counted in these, so that
 * neither a broker's outage, nor its backlog, nor a wrong clock makes a worker look dead.
 */
export interface TickReport {
  readonly kind: 'tick';
  /** Each service's ticks are counted apart, so that more services are no quicker to judge. */
  readonly service?: string;
  readonly beatMs?: number;
}

/** To whichever service takes it. */
export type Report = AttemptReport | AliveReport | GoneReport | TickReport;

/** A worker's way to the services. */
export interface WorkerLink {
  /** A source that acknowledges. Whatever is sent once this has resolved will reach it. */
  readonly ordersFor: (worker: string) => Promise<Observable<readonly WorkerOrder[]>>;
  /** A sink. */
  readonly toServices: () => MonoTypeOperatorFunction<readonly Report[]>;
}

/** Carries jobs and events between machines. `natsBroker` and `redisBroker` make one. */
export interface WorkflowBroker extends WorkerLink {
  /** A source that acknowledges. All services share its reports. */
  readonly reports: () => Observable<readonly Report[]>;
  /** A sink. */
  readonly toWorkers: () => MonoTypeOperatorFunction<readonly AddressedOrder[]>;
  /** Removes what the broker keeps for a worker that is gone. */
  readonly forget: (worker: string) => Promise<void>;
}

/** The attempts that run on Kubernetes. They belong to no one process, so any service adopts them. */
export interface ClusterWork {
  /** Tells this database's Jobs from another's in the same namespace. */
  readonly ownerId: string;
  readonly running: () => Promise<Assignment[]>;
  /** Emits when this service has changed what `running` gives. */
  readonly changes$: Observable<void>;
  /** The secret with which that attempt's container may fetch its input and report. */
  readonly keyOf: (attempt: AttemptId) => string;
  /** `undefined` unless the attempt is running. */
  readonly orderOf: (attempt: AttemptId) => Promise<RunOrder | undefined>;
  /** Resolves once it is committed. */
  readonly report: (report: AttemptReport) => Promise<void>;
}
