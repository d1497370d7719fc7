// Only a dynamic import leads here, so that the root entry needs nothing of Node's.
import { availableParallelism } from 'node:os';
import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Backlog } from './backlog.js';
import { launchProcess, launchThread } from './launch.js';
import { Seat, type SeatHost, type SeatSettings } from './seat.js';

interface PoolSettings extends SeatSettings {
  readonly count: number;
  readonly isKeyed: boolean;
}

/** The workers of one subscription. */
export class WorkerPool {
  /** One for each worker if records have keys, or else one for all. */
  readonly backlogs: Backlog[] = [];
  readonly seats: Seat[] = [];
  #isDispatchDue = false;
  #isKilled = false;

  constructor(settings: PoolSettings, host: SeatHost) {
    const { count, isKeyed } = settings;
    for (let index = 0; index < count; index++) {
      const backlog = (this.backlogs[isKeyed ? index : 0] ??= new Backlog(
        isKeyed ? 1 : count,
        isKeyed,
      ));
      this.seats.push(new Seat(settings, host, backlog, index));
    }
  }

  start(): void {
    for (const seat of this.seats) if (!this.#isKilled) seat.start();
  }

  dispatch(): void {
    for (const seat of this.seats) seat.dispatch();
  }

  /** Records that arrive together then leave together, and none waits for a timer. */
  dispatchSoon(): void {
    if (this.#isDispatchDue) return;
    this.#isDispatchDue = true;
    queueMicrotask(() => {
      this.#isDispatchDue = false;
      this.dispatch();
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.seats.map((seat) => seat.close()));
  }

  async kill(): Promise<void> {
    this.#isKilled = true;
    await Promise.all(this.seats.map((seat) => seat.kill()));
  }
}

export interface WorkerPoolSettings extends Omit<PoolSettings, 'count' | 'launch'> {
  readonly count: number | undefined;
  readonly kind: 'thread' | 'process';
}

export function createPool(options: WorkerPoolSettings, host: SeatHost): WorkerPool {
  const { url, kind, count = Math.max(1, availableParallelism() - 2) } = options;
  const launch = kind === 'thread' ? launchThread : launchProcess;
  const href = isAbsolute(url) ? pathToFileURL(url).href : url;
  return new WorkerPool({ ...options, url: href, count, launch }, host);
}
