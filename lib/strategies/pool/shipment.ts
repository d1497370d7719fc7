import { after, type Timer } from '../../base/clock.js';
import { takeBack, type Backlog, type Task } from './backlog.js';
import { fromBytes, toBytes } from './cloning.js';
import { FINISHED, NOT_BEGUN } from './cursor.js';
import type { Remote } from './launch.js';
import { unpackError } from './packed-error.js';
import { now, type Pack, type Results, type TaskResult } from './protocol.js';
import { WorkerError } from './worker-error.js';

/** For how long a worker may start records of a pack. The rest then go to whoever is free. */
const START_WITHIN_MS = 25;

export interface ShipmentHost {
  readonly name: string;
  readonly timeoutMs: number | undefined;
  readonly backlog: Backlog;
  tookBack(): void;
  timedOut(): void;
}

/** A pack, from when it is sent to a worker until the worker answers or dies. */
export class Shipment {
  readonly #host: ShipmentHost;
  readonly #remote: Remote;
  readonly #tasks: Task[];
  readonly #until: number;
  #timer: Timer | undefined;

  /** Sends the next pack, if there is one. A pack that cannot be cloned is halved to find out why. */
  static next(host: ShipmentHost, remote: Remote): Shipment | undefined {
    for (let most = host.backlog.packSize; ;) {
      const tasks = host.backlog.next(most);
      if (tasks.length === 0) return undefined;
      // The clock of `timeoutMs` starts at the cutoff, so a short timeout needs an early one.
      const until = now() + Math.min(START_WITHIN_MS, (host.timeoutMs ?? Infinity) / 4);
      let message: Uint8Array;
      try {
        message = toBytes(packOf(tasks, host.backlog.isKeyed, until));
      } catch (cause) {
        if (tasks.length === 1) tasks[0]?.fail(unclonable(host.name, 'a record', cause));
        most = Math.ceil(tasks.length / 2);
        continue;
      }
      remote.cursor.write(NOT_BEGUN);
      remote.send(message);
      return new Shipment(host, remote, tasks, until);
    }
  }

  private constructor(host: ShipmentHost, remote: Remote, tasks: Task[], until: number) {
    this.#host = host;
    this.#remote = remote;
    this.#tasks = tasks;
    this.#until = until;
    for (const task of tasks) task.state = 'sent';
    this.#awaitCutoff();
  }

  /** Whether the worker is in the step, and not between two packs. */
  get isUnderWay(): boolean {
    return this.#remote.cursor.read() >= 0;
  }

  settle({ outcomes, tookMs }: Results): void {
    for (const [at, task] of this.#tasks.entries()) {
      if (at < outcomes.length) this.#conclude(task, outcomes[at]);
    }
    this.#host.backlog.learn(outcomes.length, tookMs);
    this.withdraw();
  }

  /** Fails the record that the worker is at, and no other. */
  blame(error: unknown): void {
    this.#tasks[Math.max(0, this.#remote.cursor.read())]?.fail(error);
  }

  withdraw(): void {
    this.#timer?.unsubscribe();
    takeBack(this.#tasks);
  }

  #conclude(task: Task, outcome: TaskResult): void {
    const { name } = this.#host;
    if (typeof outcome !== 'object' || outcome === null) {
      task.succeed(outcome);
    } else if (!('type' in outcome)) {
      try {
        task.succeed(outcome instanceof Uint8Array ? fromBytes(outcome) : outcome[0]);
      } catch (cause) {
        task.fail(unclonable(name, 'a result', cause));
      }
    } else if (outcome.type !== 'left out') {
      const error = unpackError(outcome.error);
      task.fail(outcome.type === 'threw' ? error : unclonable(name, 'a result', error));
    }
  }

  #awaitCutoff(): void {
    this.#timer = after(Math.max(1, Math.ceil(this.#until - now())), () => {
      // A timer may fire a little early.
      if (now() < this.#until) this.#awaitCutoff();
      else this.#cutOff();
    });
  }

  /** From here on the worker has one record to finish, so the time that passes is that record's. */
  #cutOff(): void {
    const host = this.#host;
    const { cursor } = this.#remote;
    const at = cursor.read();
    if (at === FINISHED) return;
    if (host.timeoutMs !== undefined) {
      this.#timer = after(host.timeoutMs, () => {
        // If this thread was busy, the results may be waiting behind the timer.
        if (cursor.read() !== FINISHED) host.timedOut();
      });
    }
    takeBack(this.#tasks.splice(Math.max(0, at) + 1));
    host.backlog.packSize = 1;
    host.tookBack();
  }
}

function packOf(tasks: readonly Task[], isKeyed: boolean, until: number): Pack {
  return {
    type: 'pack',
    values: tasks.map(({ value }) => value),
    attempts: tasks.map(({ attempt }) => attempt),
    keys: isKeyed ? tasks.map(({ key }) => key) : undefined,
    until,
  };
}

const unclonable = (name: string, what: string, cause: unknown): WorkerError =>
  new WorkerError('WORKER_CLONE', `${name}: ${what} cannot be cloned`, cause);
