import {
  concat,
  defer,
  interval,
  isObservable,
  map,
  noop,
  ReplaySubject,
  startWith,
  Subscription,
  takeUntil,
  type Observable,
} from 'rxjs';
import { after, keepAlive, wallTime } from '../../base/clock.js';
import { AbortError, DrainTimeoutError } from '../../base/errors.js';
import { checkArgument, checkOptions, milliseconds, type Rule } from '../../base/options.js';
import { healthOf, outagesIn, type Health } from '../meters/health.js';
import type { Diagnosis, RunStats, Tuning } from '../meters/stats.js';
import { queueOf, tune, type StageQueue } from './controls.js';
import { stopOn, whenAborted } from './drain-on.js';
import { Inlet } from './inlet.js';
import { roomFor } from './room.js';
import { runRules, type RunOptions } from './run-options.js';
import { isolated } from '../runs/link.js';
import { Member } from '../runs/run.js';
import type { RunTracer, Tracing } from '../runs/tracing.js';
import type { Watch } from '../runs/watch.js';

/** How long a failed or aborted run waits for its sources and sinks to close. */
const CLOSING_GRACE_MS = 5000;
/** A drain finishes what waits for at least this long. */
const PATIENCE_MS = 5000;
const STATS_EVERY_MS = 500;

export interface DrainOptions {
  /** Overrides the run's `drainTimeoutMs`. */
  readonly timeoutMs?: number;
}

/** A pipeline that `start` has started. */
export interface RunHandle {
  /** The final stats, once all is acknowledged and closed. Rejects on failure or abort. */
  readonly done: Promise<RunStats>;
  /** Stops reading and finishes what was read. Returns `done`. */
  readonly drain: (options?: DrainOptions) => Promise<RunStats>;
  /** Stops at once, leaving unfinished records unacknowledged. `done` rejects with `reason`. */
  readonly abort: (reason?: unknown) => void;
  /** The figures of the run and of each stage, as they are now. */
  readonly stats: () => RunStats;
  /** The stats at once, then twice a second, and the final ones. It never fails. */
  readonly stats$: Observable<RunStats>;
  /** Which stage holds the run back, why, and what to change. */
  readonly diagnose: () => Diagnosis;
  /** Whether it is live, and ready for work. */
  readonly health: () => Health;
  /** Changes a stage's settings, losing nothing. Its `settings` in the stats say which it has. */
  readonly tune: (stageName: string, settings: Tuning) => void;
  /** Sources stop reading and stages start no handler, until `resume` or `drain`. */
  readonly pause: () => void;
  readonly resume: () => void;
  /** Shows and changes what waits in a stage. */
  readonly queue: <T = unknown>(stageName: string) => StageQueue<T>;
}

/** Makes a diagnosis of a snapshot. That of a paused run is the last one before its pause. */
export type Adviser = (stats: RunStats, watch: Watch, isPaused: boolean) => Diagnosis;

/** What a run needs from above the kernel. */
interface Services {
  readonly adviser: Adviser;
  readonly tracingBy: (tracer: RunTracer, run: string) => Tracing;
}

export const pipelineRule: Rule = { takes: 'an Observable', accepts: isObservable };

/** The end of a pipeline: it releases receipts, and settles `done`. */
class Supervisor {
  readonly done: Promise<RunStats>;
  readonly #options: RunOptions;
  readonly #adviser: Adviser;
  readonly #member = new Member(undefined, undefined);
  readonly #run = this.#member.run;
  readonly #timers = new Subscription();
  readonly #startedAt = wallTime();
  readonly #final = new ReplaySubject<RunStats>(1);
  #finalStats: RunStats | undefined;
  /** A paused run shows nothing but the pause. */
  #beforePause: RunStats | undefined;
  #keepAlive: Subscription | undefined;
  #ending: RunStats['ending'];
  #state: RunStats['state'] = 'running';
  #resolve!: (stats: RunStats) => void;
  #reject!: (error: unknown) => void;

  readonly #inlet: Inlet<unknown> = new Inlet(
    {
      takeAtOnce: (_value, receipt) => {
        receipt?.release();
        return true;
      },
      accept: noop, // Nothing ever has to wait here.
      error: (error) => {
        this.#halt('failed', error);
      },
      complete: () => {
        this.#run.whenFinished(this.#succeed);
      },
    },
    { member: this.#member, room: roomFor(1), role: 'end' },
  );

  constructor(pipeline: Observable<unknown>, options: RunOptions, services: Services) {
    this.#options = options;
    this.#adviser = services.adviser;
    const { name = 'run', log, onEvent, tracer, signal, drainOn } = options;
    if (log) this.#run.log = log;
    this.#run.listener = onEvent && { name, onEvent, hasLog: log !== undefined };
    this.#run.tracing = tracer && services.tracingBy(tracer, name);
    const { limits } = this.#run;
    this.#run.limits = {
      maxQueued: options.maxQueued ?? limits.maxQueued,
      maxActive: options.maxActive ?? limits.maxActive,
      maxBuffered: options.maxBuffered ?? limits.maxBuffered,
    };
    this.done = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    this.#run.onFailure = (error) => {
      this.#halt('failed', error);
    };
    this.#run.watch.sampler.isOn = true;
    options.state?.attach(this.#run);
    const abort = (): void => {
      this.abort(signal?.reason);
    };
    if (signal) this.#timers.add(whenAborted(signal).subscribe(abort));
    isolated(() => {
      if (this.#isLive) this.#inlet.open(pipeline);
    });
    if (drainOn)
      this.#timers.add(stopOn(drainOn, { drain: () => void this.drain(), abort: this.#cutShort }));
  }

  readonly #cutShort = (signal: string): void => {
    this.#halt('aborted', new AbortError(`A second signal, ${signal}, has cut the drain short.`));
  };

  readonly drain = (options: DrainOptions = {}): Promise<RunStats> => {
    checkOptions('drain', options, { timeoutMs: milliseconds(0) });
    if (!this.#isLive || this.#state === 'draining') return this.done;
    this.#keepAlive?.unsubscribe();
    this.#state = 'draining';
    const timeoutMs = options.timeoutMs ?? this.#options.drainTimeoutMs ?? 30_000;
    const expire = (): void => {
      this.#halt('aborted', new DrainTimeoutError(timeoutMs, this.#run.unfinished));
    };
    this.#timers.add(after(timeoutMs, expire));
    this.#timers.add(
      after(Math.max(timeoutMs / 3, PATIENCE_MS), this.#run.giveBack.bind(this.#run)),
    );
    // Partial batches wait too, and a container may be killed ten seconds after its SIGTERM.
    this.#run.lastReadMs = timeoutMs / 10;
    this.#enter(() => {
      this.#run.drain();
    });
    return this.done;
  };

  readonly abort = (reason: unknown = new AbortError('The run was aborted.')): void => {
    // Whoever aborts knows how the run ended, and need not await it.
    if (this.#isLive) this.done.catch(() => undefined);
    this.#halt('aborted', reason);
  };

  readonly stats = (): RunStats => this.#finalStats ?? this.#snapshot();

  readonly stats$ = defer(() => {
    const live = interval(STATS_EVERY_MS).pipe(
      startWith(0),
      map(this.stats),
      takeUntil(this.#final),
    );
    return concat(live, this.#final);
  });

  readonly diagnose = (): Diagnosis => {
    const earlier = this.#state === 'paused' ? this.#beforePause : undefined;
    return this.#adviser(earlier ?? this.stats(), this.#run.watch, earlier !== undefined);
  };

  readonly health = (): Health => {
    const { root, outages } = this.#run.watch;
    const names = root.list().map(({ name }) => name);
    return healthOf(this.#state, names, outagesIn(this.#isLive ? outages : []));
  };

  readonly tune = (stageName: string, settings: Tuning): void => {
    this.#enter(() => {
      tune(this.#run.watch, stageName, settings);
    });
  };

  readonly queue = <T>(stageName: string): StageQueue<T> => queueOf(this.#run.watch, stageName);

  readonly pause = (): void => {
    if (this.#state !== 'running') return;
    this.#beforePause = this.#snapshot();
    // A paused run has nothing under way that would keep the process alive.
    this.#timers.add((this.#keepAlive = keepAlive()));
    this.#switchTo('paused');
  };

  readonly resume = (): void => {
    if (this.#state !== 'paused') return;
    this.#keepAlive?.unsubscribe();
    this.#switchTo('running');
  };

  #switchTo(state: 'paused' | 'running'): void {
    const { sampler } = this.#run.watch;
    this.#state = state;
    sampler.beginAnew();
    this.#enter(() => {
      this.#run.setPaused(state === 'paused');
    });
    sampler.wake();
  }

  #enter(work: () => void): void {
    this.#run.inOwnContext(() => {
      isolated(work);
    });
  }

  #snapshot(): RunStats {
    const commits = this.#run.commits?.stats;
    return {
      ...(commits && { commits }),
      ...(this.#ending && { ending: this.#ending }),
      name: this.#options.name ?? 'run',
      state: this.#state,
      elapsedMs: wallTime() - this.#startedAt,
      ...this.#run.watch.figures(!this.#isLive),
    };
  }

  get #isLive(): boolean {
    return this.#state === 'running' || this.#state === 'paused' || this.#state === 'draining';
  }

  readonly #succeed = (): void => {
    if (!this.#isLive) return;
    this.#state = 'done';
    this.#end();
    this.#resolve(this.stats());
  };

  #halt(state: 'failed' | 'aborted', error: unknown): void {
    if (!this.#isLive) return;
    this.#state = state;
    const stage = (this.#ending = this.#run.watch.endingOf(error)).stage ?? '';
    if (state === 'failed') this.#run.tell({ type: 'failure', stage, error });
    isolated(() => {
      this.#inlet.close();
      this.#run.abort();
    });
    const reject = (): void => {
      this.#end();
      this.#reject(error);
    };
    this.#timers.add(after(CLOSING_GRACE_MS, reject));
    this.#run.whenClosed(reject);
  }

  #end(): void {
    if (this.#finalStats) return;
    this.#run.watch.sampler.stop();
    this.#finalStats = this.#snapshot();
    this.#timers.unsubscribe();
    this.#run.onFailure = undefined;
    this.#member.leave();
    this.#final.next(this.#finalStats);
    this.#final.complete();
  }
}

/** Subscribes to a pipeline, and gives its handle. */
export function launch(
  pipeline: Observable<unknown>,
  options: RunOptions,
  services: Services,
): RunHandle {
  checkArgument('start', 'pipeline', pipeline, pipelineRule);
  checkOptions('start', options, runRules);
  const { done, drain, abort, stats, stats$, diagnose, health, tune, pause, resume, queue } =
    new Supervisor(pipeline, options, services);
  return { done, drain, abort, stats, stats$, diagnose, health, tune, pause, resume, queue };
}
