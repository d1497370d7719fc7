import { text } from '../../../base/options.js';
import { runRules } from '../../../kernel/flow/run-options.js';

/** What `job.replay` takes. */
export interface ReplayOptions {
  /** The paths of files of dead letters. By default, all the job's own. */
  readonly files?: readonly string[];
  /** Aborts it. The next replay goes on from its last commit. */
  readonly signal?: AbortSignal;
}

/** How a replay has ended. */
export interface ReplayOutcome {
  /** 3 if any letter is kept. */
  readonly exitCode: 0 | 3;
  /** How many letters it has sent again. */
  readonly sent: number;
  /** How many letters the files that it has finished hold now. */
  readonly kept: number;
  /** Says that, and where they are. */
  readonly summary: string;
}

/** A running replay. */
export interface JobReplay {
  /** Rejects if it fails. The next replay then goes on from its last commit. */
  readonly done: Promise<ReplayOutcome>;
  /** Finishes the letters that are under way, and leaves the others to the next replay. */
  readonly drain: () => Promise<ReplayOutcome>;
}

export const replayRules = {
  files: {
    takes: 'an array of paths',
    accepts: (list: unknown): boolean => Array.isArray(list) && list.every(text.accepts),
  },
  signal: runRules.signal,
};
