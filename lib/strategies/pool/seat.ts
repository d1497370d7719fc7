import { types } from 'node:util';
import { TimeoutError } from '../../base/errors.js';
import type { Backlog } from './backlog.js';
import { fromBytes, toBytes } from './cloning.js';
import type { Launch, Remote } from './launch.js';
import { unpackError } from './packed-error.js';
import type { FromWorker, ToWorker } from './protocol.js';
import type { Retry } from './retries.js';
import { Shipment, type ShipmentHost } from './shipment.js';
import { WorkerError } from './worker-error.js';

/** So many deaths in a row outside the step are put down to the record that was sent. */
const MOST_BLAMELESS_DEATHS = 3;

export interface SeatSettings {
  readonly name: string;
  readonly url: string;
  readonly data: unknown;
  readonly timeoutMs: number | undefined;
  readonly launch: Launch;
}

export interface SeatHost {
  /** There may be work for a worker, or room for a record. */
  changed(): void;
  retried(retry: Retry): void;
  fail(error: unknown): void;
}

/** The place of one worker in a pool, and of those that replace it. */
export class Seat implements ShipmentHost {
  readonly name: string;
  readonly timeoutMs: number | undefined;
  readonly backlog: Backlog;
  readonly #settings: SeatSettings;
  readonly #host: SeatHost;
  readonly #index: number;
  /** Also of workers that were killed and have yet to go. */
  readonly #exits = new Set<Promise<void>>();
  #state: 'vacant' | 'starting' | 'ready' | 'tearing down' | 'closed' = 'vacant';
  #remote: Remote | undefined;
  #shipment: Shipment | undefined;
  #isClosing = false;
  #blamelessDeaths = 0;

  constructor(settings: SeatSettings, host: SeatHost, backlog: Backlog, index: number) {
    this.name = settings.name;
    this.timeoutMs = settings.timeoutMs;
    this.backlog = backlog;
    this.#settings = settings;
    this.#host = host;
    this.#index = index;
  }

  get isBusy(): boolean {
    return this.#shipment !== undefined;
  }

  start(): void {
    const { url, data, launch } = this.#settings;
    this.#state = 'starting';
    try {
      const order = encode({ type: 'start', url, data, worker: this.#index });
      let hasExited: () => void;
      const remote = launch({
        message: (message) => {
          // Loaders and watchers use the same channel.
          if (this.#remote !== remote || !types.isUint8Array(message)) return;
          this.#hear(fromBytes(message) as FromWorker);
        },
        exit: (how, cause) => {
          if (this.#remote === remote) this.#mourn(how, cause);
          this.#exits.delete(exit);
          hasExited();
        },
      });
      const exit = new Promise<void>((resolve) => (hasExited = resolve));
      this.#exits.add(exit);
      this.#remote = remote;
      remote.send(order);
    } catch (cause) {
      this.#fail('WORKER_START', 'a worker could not be started', cause);
    }
  }

  /** A dead worker is replaced only for a record, so one that keeps dying cannot cause a loop. */
  dispatch(): void {
    if (this.#state === 'vacant' && this.backlog.next(1).length > 0) this.start();
    if (this.#state !== 'ready' || !this.#remote) return;
    this.#shipment ??= Shipment.next(this, this.#remote);
  }

  /** For when no record is left. */
  async close(): Promise<void> {
    this.#isClosing = true;
    if (this.#state === 'ready') this.#tearDown();
    await Promise.all(this.#exits);
  }

  async kill(): Promise<void> {
    this.#remote?.kill();
    this.#vacate('closed');
    await Promise.all(this.#exits);
  }

  tookBack(): void {
    this.#host.changed();
  }

  timedOut(): void {
    const message = `${this.name}: an attempt took over ${String(this.timeoutMs)} ms.`;
    this.#shipment?.blame(new TimeoutError(message));
    this.#remote?.kill();
    this.#vacate('vacant');
    this.#host.changed();
  }

  #hear(report: FromWorker): void {
    if (report.type === 'results') {
      this.#shipment?.settle(report);
      this.#shipment = undefined;
      this.#blamelessDeaths = 0;
    } else if (report.type === 'retry') {
      this.#host.retried({ ...report, error: unpackError(report.error) });
    } else if (report.type === 'ready') {
      this.#state = 'ready';
      this.backlog.packSize ||= 1;
      if (this.#isClosing) this.#tearDown();
    } else if (report.type === 'failed') {
      const { during, error } = report;
      const { url } = this.#settings;
      const what = during === 'load' ? `${url} could not be loaded` : `${during}() failed`;
      const code = during === 'teardown' ? 'WORKER_TEARDOWN' : 'WORKER_START';
      this.#fail(code, what, unpackError(error));
    } else {
      this.#vacate('closed');
    }
    this.#host.changed();
  }

  #mourn(how: string, cause: unknown): void {
    const death = `worker ${this.#index} died (${how})`;
    const state = this.#state;
    const shipment = this.#shipment;
    if (shipment && (shipment.isUnderWay || ++this.#blamelessDeaths >= MOST_BLAMELESS_DEATHS)) {
      shipment.blame(new WorkerError('WORKER_DIED', `${this.name}: ${death}`, cause));
      this.#blamelessDeaths = 0;
    }
    // Until the pool has learnt anew, a death costs few records a second run.
    this.backlog.packSize &&= 1;
    this.#vacate('vacant');
    if (state === 'starting') this.#fail('WORKER_START', `${death} as it started`, cause);
    else if (state === 'tearing down') this.#fail('WORKER_TEARDOWN', `${death} at its end`, cause);
    else this.#host.changed();
  }

  #tearDown(): void {
    this.#state = 'tearing down';
    this.#remote?.send(encode({ type: 'teardown' }));
  }

  #vacate(state: 'vacant' | 'closed'): void {
    this.#shipment?.withdraw();
    this.#shipment = this.#remote = undefined;
    this.#state = state;
  }

  #fail(code: WorkerError['code'], what: string, cause: unknown): void {
    this.#host.fail(new WorkerError(code, `${this.name}: ${what}`, cause));
  }
}

const encode = (order: ToWorker): Uint8Array => toBytes(order);
