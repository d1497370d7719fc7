import type { Key } from '../../base/key.js';
import { fromBytes, toBytes } from './cloning.js';
import { FINISHED, type Cursor } from './cursor.js';
import type { WorkerModule } from './module.js';
import { packError } from './packed-error.js';
import {
  now,
  type FromWorker,
  type Pack,
  type Phase,
  type Start,
  type TaskResult,
  type ToWorker,
} from './protocol.js';
import { retries } from './retries.js';
import { snapshotOf } from './snapshot.js';

/** What a worker has around it. */
export interface Surroundings {
  readonly cursor: Cursor;
  load(url: string): Promise<WorkerModule>;
  send(message: Uint8Array): void;
  sendAndExit(message: Uint8Array): void;
}

const encode = (report: FromWorker): Uint8Array => toBytes(report);

/** The worker's side. It gets an order only after it has answered the one before. */
export class Server {
  readonly #around: Surroundings;
  #module!: WorkerModule;
  #worker = 0;

  constructor(around: Surroundings) {
    this.#around = around;
    retries.report = ({ error, attempt, delayMs }) => {
      around.send(encode({ type: 'retry', error: packError(error), attempt, delayMs }));
    };
  }

  async obey(message: Uint8Array): Promise<void> {
    const receivedAt = now();
    const order = fromBytes(message) as ToWorker;
    if (order.type === 'start') {
      this.#around.send(encode(await this.#start(order)));
    } else if (order.type === 'pack') {
      const outcomes = await this.#work(order);
      const results = encode({ type: 'results', outcomes, tookMs: now() - receivedAt });
      this.#around.cursor.write(FINISHED);
      this.#around.send(results);
    } else {
      this.#around.sendAndExit(encode(await this.#tearDown()));
    }
  }

  async #start({ url, data, worker }: Start): Promise<FromWorker> {
    let during: Phase = 'load';
    this.#worker = worker;
    try {
      this.#module = await this.#around.load(url);
      during = 'setup';
      await this.#module.setup?.(data as never, { worker });
      return { type: 'ready' };
    } catch (error) {
      return { type: 'failed', during, error: packError(error) };
    }
  }

  async #work({ values, attempts, keys, until }: Pack): Promise<TaskResult[]> {
    const outcomes: TaskResult[] = [];
    const failedKeys = new Set<Key>();
    for (const [at, value] of values.entries()) {
      if (keys && failedKeys.has(keys[at])) {
        outcomes.push({ type: 'left out' });
        continue;
      }
      // In this order: a pool that reads the cursor after the cutoff knows that no later record runs.
      this.#around.cursor.write(at);
      if (at > 0 && now() >= until) break;
      let failure: 'threw' | 'unclonable' = 'threw';
      try {
        const context = { attempt: attempts[at] ?? 1, worker: this.#worker };
        const result = await this.#module.default(value as never, context);
        failure = 'unclonable';
        outcomes.push(snapshotOf(result));
      } catch (error) {
        outcomes.push({ type: failure, error: packError(error) });
        failedKeys.add(keys?.[at]);
      }
    }
    return outcomes;
  }

  async #tearDown(): Promise<FromWorker> {
    try {
      await this.#module.teardown?.();
      return { type: 'torn down' };
    } catch (error) {
      return { type: 'failed', during: 'teardown', error: packError(error) };
    }
  }
}
