import { Subscription, tap, type Observable } from 'rxjs';
import { parallel } from '../../../../operators/parallel.js';
import { unbatch } from '../../../../operators/unbatch.js';
import { start } from '../../../../sinks/run.js';
import { sink } from '../../../../sinks/sink.js';
import { after, every, type Timer } from '../../../base/clock.js';
import { TimeoutError } from '../../../base/errors.js';
import type { Log } from '../../../base/log.js';
import { checkOptions, milliseconds } from '../../../base/options.js';
import type { RunHandle } from '../../../kernel/flow/start.js';
import { watchOnly } from '../../monitor/index.js';
import { Contact, healthOf } from '../model/contact.js';
import { Mailbox } from '../model/mailbox.js';
import type { Offer, Report, RunOrder, WorkerLink, WorkerOrder } from '../model/messages.js';
import type { WorkflowHealth } from '../model/views.js';
import { HeldAttempts, type Execute } from './held-attempts.js';
import type { AttemptOptions } from './run-attempt.js';

/** How long a closing worker tries to hand over its last reports. */
const FAREWELL_MS = 10_000;

export interface CloseWorkerOptions {
  /** How long running jobs have to finish, before they are stopped and given back. 0 by default. */
  readonly timeoutMs?: number;
}

/** A running worker, which does a service's jobs. */
export interface WorkflowWorker {
  readonly id: string;
  readonly offer: Offer;
  /** Its pipelines, for `serveMonitor`. */
  readonly runs: readonly RunHandle[];
  /** Resolves once it has closed. Rejects if it has lost its way to the services for good. */
  readonly done: Promise<void>;
  /** It is not ready while it closes, or while the broker takes none of its reports. */
  readonly health: () => WorkflowHealth;
  /** Returns `done`. A second call can shorten the wait of the first. */
  readonly close: (options?: CloseWorkerOptions) => Promise<void>;
}

export interface WorkerSettings {
  readonly id: string;
  readonly offer: Offer;
  readonly beatMs: number;
  readonly graceMs: number;
  readonly log: Log | undefined;
  readonly orders$: Observable<readonly WorkerOrder[]>;
  readonly toServices: ReturnType<WorkerLink['toServices']>;
  readonly execute: (order: RunOrder, options: AttemptOptions) => Promise<void>;
}

/** Three pipelines, so that neither an order nor a beat ever waits for a slot. */
export class Worker implements WorkflowWorker {
  readonly id: string;
  readonly offer: Offer;
  readonly runs: readonly [orders: RunHandle, attempts: RunHandle, reports: RunHandle];
  readonly done: Promise<void>;
  readonly #settings: WorkerSettings;
  readonly #waiting = new Mailbox<RunOrder>('waiting');
  readonly #reports = new Mailbox<Report>('reports');
  readonly #report = (report: Report): Promise<void> => this.#reports.put(report);
  readonly #held = new HeldAttempts(this.#report);
  readonly #timers = new Subscription();
  readonly #beats: Timer;
  readonly #broker = new Contact('broker');
  #isClosed = false;
  #beat = 0;
  #isBeatUnsent = false;
  #beginClosing!: () => void;
  #failure: { readonly error: unknown } | undefined;

  constructor(settings: WorkerSettings) {
    const { id, offer, orders$, toServices, beatMs, log } = settings;
    this.id = id;
    this.offer = offer;
    this.#settings = settings;
    this.done = new Promise<void>((resolve) => (this.#beginClosing = resolve)).then(this.#leave);
    const attempts$ = this.#waiting.batches$.pipe(
      unbatch(),
      parallel((order) => this.#held.run(order, this.#execute), {
        name: 'execute',
        concurrency: offer.concurrency,
      }),
    );
    const reports$ = this.#reports.batches$.pipe(toServices, tap(this.#broker.answered));
    this.runs = [
      start(orders$.pipe(sink(this.#take, { name: 'take' })), { name: 'worker orders', log }),
      start(attempts$, { name: 'worker attempts', log }),
      start(reports$, { name: 'worker reports', log }),
    ];
    for (const run of this.runs) watchOnly(run).done.then(() => void this.close(), this.#fail);
    this.#sendBeat();
    this.#beats = every(beatMs, () => {
      this.#broker.asked();
      if (!this.#isBeatUnsent) this.#sendBeat();
    });
  }

  readonly close = (options: CloseWorkerOptions = {}): Promise<void> => {
    checkOptions('worker.close', options, { timeoutMs: milliseconds(0) });
    const { timeoutMs = 0 } = options;
    this.#beginClosing();
    if (timeoutMs === 0) this.#stopAttempts();
    else this.#timers.add(after(timeoutMs, this.#stopAttempts));
    return this.done;
  };

  readonly health = (): WorkflowHealth => {
    if (this.#isClosed || this.#failure) return healthOf('closed');
    return healthOf(this.#held.isClosing ? 'closing' : 'open', this.#broker.outage);
  };

  readonly #take = (orders: readonly WorkerOrder[]): void => {
    for (const order of orders) if (this.#held.take(order)) void this.#waiting.put(order);
  };

  readonly #execute: Execute = (order, signal) =>
    this.#settings.execute(order, { signal, report: this.#report });

  #sendBeat(): void {
    const { id: worker, offer } = this;
    const [holding, { isClosing }] = [this.#held.list(), this.#held];
    this.#isBeatUnsent = true;
    const beat = { worker, beat: ++this.#beat, offer, holding, isClosing };
    void this.#report({ kind: 'alive', ...beat }).then(() => (this.#isBeatUnsent = false));
  }

  readonly #stopAttempts = (): void => {
    // The services hear that it is closing before they get jobs back, or they would return them.
    this.#announceClosing();
    this.#held.stopAll();
    const giveUp = (): void => {
      const problem = `could not reach the services within ${FAREWELL_MS} ms as it closed`;
      const error = new TimeoutError(`Worker ${this.id} ${problem}. Its jobs will run again.`);
      for (const run of this.runs) run.abort(error);
    };
    const farewell = (): void => {
      this.#timers.add(after(FAREWELL_MS, giveUp));
    };
    this.#timers.add(after(this.#settings.graceMs, farewell));
  };

  #announceClosing(): void {
    if (this.#held.isClosing) return;
    this.#held.isClosing = true;
    this.#sendBeat();
  }

  readonly #leave = async (): Promise<void> => {
    const [orders, attempts, reports] = this.runs;
    for (const run of this.runs) run.resume();
    this.#announceClosing();
    await this.#held.giveBack();
    await Promise.allSettled([orders.drain(), attempts.drain()]);
    this.#beats.unsubscribe();
    void this.#report({ kind: 'gone', worker: this.id });
    await reports.drain().catch(this.#fail);
    this.#timers.unsubscribe();
    this.#isClosed = true;
    if (this.#failure) throw this.#failure.error;
  };

  readonly #fail = (error: unknown): void => {
    this.#failure ??= { error };
    void this.close();
  };
}
