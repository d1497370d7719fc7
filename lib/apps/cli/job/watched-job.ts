import { once } from 'node:events';
import type { Job, JobOutcome, JobRun, JobRunOptions } from '../../job/index.js';
import { showLive } from '../terminal/live.js';
import type { Logger } from '../terminal/logger.js';
import { isTerminal, painter } from '../terminal/text.js';
import { summaryOf, tableOf, type JobSnapshot, type JobState } from './job-view.js';

/** One run of a job, which can be stopped and looked at even while it connects. */
export class WatchedJob {
  #state: JobState = 'connecting';
  #run: JobRun | undefined;
  readonly #stop = new AbortController();

  constructor(readonly job: Job) {}

  /** `onStart` gets the run, with a `drain` that this object hears of. */
  async run(options: JobRunOptions, onStart: (run: JobRun) => void): Promise<void> {
    const { signal } = this.#stop;
    try {
      const stopped = once(signal, 'abort').then(() => undefined);
      const starting = this.job.start({ ...options, signal });
      // If it starts after all, the signal ends it before it reads.
      starting.then(({ done }) => done).catch(() => undefined);
      this.#run = await Promise.race([starting, stopped]);
      if (!this.#run) return;
      this.#state = 'running';
      const { done } = this.#run;
      const drain = (): typeof done => {
        this.drain();
        return done;
      };
      onStart({ ...this.#run, drain });
      if ((await done).exitCode !== 0) this.#state = 'incomplete';
      else this.#state = this.view().state === 'draining' ? 'stopped' : 'done';
    } catch (error) {
      this.#state = signal.aborted ? 'aborted' : 'failed';
      throw error;
    }
  }

  drain(): void {
    if (this.#state === 'connecting') {
      // Nothing has been read, so there is nothing to finish.
      this.#state = 'stopped';
      this.#stop.abort();
    } else if (this.#state === 'running') {
      this.#state = 'draining';
      this.#run?.drain().catch(() => undefined);
    }
  }

  abort(): void {
    this.#stop.abort(new Error('Aborted. Records that were not finished are not acknowledged.'));
  }

  /** What its run cannot say: that it is still connecting, or has failed before or after that run. */
  get probe(): { live: boolean; ready: boolean } {
    const live = this.#state !== 'failed';
    return { live, ready: live && this.#state !== 'connecting' };
  }

  /** Gives nothing if the job has not started. */
  outcome(): JobOutcome | undefined {
    return this.#run?.outcome();
  }

  view(): JobSnapshot {
    const { fraction, steps = [] } = this.#run?.progress() ?? {};
    const elapsedMs = this.#run?.stats().elapsedMs ?? 0;
    return { name: this.job.name, state: this.#state, elapsedMs, fraction, steps };
  }
}

/** Shows progress if there is a terminal. What it returns ends that, and gives the summary. */
export function watch(watched: readonly WatchedJob[], log: Logger): () => void {
  const { stdout, stderr } = process;
  if (!log.shows('info')) return () => undefined;
  if (log.isJson) {
    return () => {
      for (const one of watched) {
        const view = one.view();
        const { name: job, state, elapsedMs, steps } = view;
        log.with({ job, event: 'end', state, elapsedMs, steps }).info(summaryOf(view).at(-1) ?? '');
      }
    };
  }

  const tables = (): string[] =>
    watched.flatMap((one) => tableOf(one.view(), stderr.columns || 80, painter(stderr)));
  const hide = isTerminal(stderr) ? showLive(tables) : undefined;
  let hasReaderLeft = false;
  stdout.once('error', () => (hasReaderLeft = true));

  return () => {
    hide?.();
    const views = watched.map((one) => one.view());
    // As in `sluice run job | head`, which should end without a word.
    if (hasReaderLeft && views.length === 1) return;
    if (hide) stderr.write(`\n${tables().join('\n')}\n`);
    else for (const line of views.flatMap(summaryOf)) log.info(line);
  };
}
