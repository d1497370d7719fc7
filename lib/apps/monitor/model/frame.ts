// What the server tells the page, and all that the two share.
import type { Diagnosis, RunStats, StageOutage, StageStats } from '../../../kernel/meters/stats.js';

/** A stage of a pipeline, or the input or a step of a job. */
export interface StageFrame extends Omit<StageStats, 'latencyHistogram'> {
  /** Of batches, an estimate from their mean length. */
  readonly queuedRecords: number;
  /** Only of a job. */
  readonly step?: { readonly filtered: number; readonly rejected: number };
}

export interface RunFrame extends Omit<RunStats, 'latencyHistogram' | 'stages'> {
  /** Unlike its name, this is never given to a later run. */
  readonly id: number;
  readonly stages: readonly StageFrame[];
  /** Missing while nothing can be blamed, as in a pause. */
  readonly diagnosis: Diagnosis | undefined;
  /** Also of the run's store, which is no stage. */
  readonly outages: readonly (StageOutage & { readonly name: string })[];
  /** It is a service's own, so nobody may tune, pause or drain it. */
  readonly isWatchOnly: boolean;
  /** Only of a job. `summary` says where its rejected records are. */
  readonly job?: { readonly read: number; readonly rejected: number; readonly summary: string };
}

export interface BatchFrame {
  readonly name: string;
  readonly pool: string | null;
  readonly partitions: number;
  readonly forMs: number;
  readonly waitsFor?: 'pool' | 'maxConcurrent' | 'partitions' | 'turn';
}

export interface PoolFrame {
  readonly name: string;
  readonly maxConcurrency: number | null;
  readonly running: number;
  readonly waiting: number;
  readonly refused: number;
}

/** Spelled out, since importing the scheduler's types would put Node's code in the page's program. */
export interface SchedulerFrame {
  readonly partitions: number;
  readonly partitionsInUse: number;
  readonly running: readonly BatchFrame[];
  /** Only the first of `waitingCount`. */
  readonly waiting: readonly BatchFrame[];
  readonly waitingCount: number;
  readonly pools: readonly PoolFrame[];
}

/** One line of the event stream. */
export interface Frame {
  readonly runs: readonly RunFrame[];
  readonly scheduler: SchedulerFrame | undefined;
  /** Where an extension's views stand, if there is one. The page opens on what comes first. */
  readonly extension?: 'first' | 'second';
  /** The monitor is closing. */
  readonly isLast: boolean;
  /** This viewer's token can change nothing. The page adds it, from `ACCESS_HEADER`. */
  readonly isReadOnly?: boolean;
}

/** Of the event stream, whose lines all viewers share: `read` or `change`. */
export const ACCESS_HEADER = 'sluice-access';

/**
 * A browser has six connections for all tabs of a site, and Pause needs one. So a page sends this,
 * and beyond a few streams it is sent back, with one line: the page then asks again and again.
 */
export const POLL_HEADER = 'sluice-poll';

/** How often figures are taken. */
export const EVERY_MS = 500;

export const hasEnded = ({ state }: Pick<RunStats, 'state'>): boolean =>
  state === 'done' || state === 'failed' || state === 'aborted';
