// What the server tells the page, and all that the two share.
import type { Diagnosis, RunStats } from '../../../kernel/meters/stats.js';

export interface RunFrame extends RunStats {
  /** Unlike its name, this is never given to a later run. */
  readonly id: number;
  /** Missing while nothing can be blamed, as in a pause. */
  readonly diagnosis: Diagnosis | undefined;
  /** It is a service's own, so nobody may tune, pause or drain it. */
  readonly isWatchOnly: boolean;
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

export const hasEnded = ({ state }: Pick<RunStats, 'state'>): boolean =>
  state === 'done' || state === 'failed' || state === 'aborted';
