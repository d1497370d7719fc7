import { once } from 'node:events';
import type { Job, JobRun, JobRunOptions } from '../../job/index.js';
import type { JobSnapshot, JobState } from './job-view.js';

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
      await done;
      this.#state = this.view().state === 'draining' ? 'stopped' : 'done';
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

  view(): JobSnapshot {
    const { fraction, steps = [] } = this.#run?.progress() ?? {};
    const elapsedMs = this.#run?.stats().elapsedMs ?? 0;
    return { name: this.job.name, state: this.#state, elapsedMs, fraction, steps };
  }
}
