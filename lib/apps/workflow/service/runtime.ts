import { distinctUntilChanged, map, type Observable } from 'rxjs';
import { start } from '../../../../sinks/run.js';
import { sink } from '../../../../sinks/sink.js';
import { after } from '../../../base/clock.js';
import { LONGEST_DELAY_MS } from '../../../base/options.js';
import type { RunHandle } from '../../../kernel/flow/start.js';
import { watchOnly } from '../../monitor/index.js';
import { clusterWorkOn } from '../engine/cluster.js';
import { closedError, Engine } from '../engine/engine.js';
import { takeAlive, takeOwnBeat } from '../engine/liveness.js';
import { Outbox } from '../engine/outbox.js';
import { brokerPipelines, toEngine, upkeep } from '../engine/pipelines.js';
import { apiFor, type Backend } from '../engine/requests.js';
import { ALERTS, type ServiceSettings } from '../engine/settings.js';
import { Waits } from '../engine/waits.js';
import { runKubernetes } from '../kubernetes/run-kubernetes.js';
import { Contact, healthOf } from '../model/contact.js';
import { Mailbox } from '../model/mailbox.js';
import type { AddressedOrder, ClusterWork, WorkerLink, WorkerOrder } from '../model/messages.js';
import type { WorkflowHealth } from '../model/views.js';
import type { WorkflowStore } from '../store/store.js';
import type { MetaRow } from '../store/tables.js';
import { startWorker } from '../worker/start-worker.js';
import type { WorkflowWorker } from '../worker/worker.js';
import { deliverAlerts } from './alerts.js';
import type { WorkflowServiceOptions } from './options.js';
import { runRetention } from './retention.js';
import { runSchedules } from './schedules.js';

/** How long each step of closing may wait for a database, a broker or a webhook. */
const FAREWELL_MS = 5000;

/** A running service: its engine, the pipelines around it, and their order of closing. */
export class Runtime implements Backend {
  readonly engine: Engine;
  readonly waits: Waits;
  readonly cluster: ClusterWork;
  /** Resolves when it is time to close. */
  readonly ending: Promise<void>;
  readonly #options: WorkflowServiceOptions;
  readonly #orders = new Mailbox<WorkerOrder>('orders');
  readonly #toOwnWorker = ({ order }: AddressedOrder): void => void this.#orders.put(order);
  readonly #outbox = new Outbox(this.#toOwnWorker);
  readonly #inward: RunHandle[] = [];
  readonly #outward: RunHandle[] = [];
  readonly #broker = new Contact('broker');
  #isClosed = false;
  #worker: WorkflowWorker | undefined;
  #failure: { readonly error: unknown } | undefined;
  end!: () => void;

  constructor(
    store: WorkflowStore,
    meta: MetaRow,
    settings: ServiceSettings,
    options: WorkflowServiceOptions,
  ) {
    this.#options = options;
    this.engine = new Engine(store, this.#outbox, settings, meta);
    this.waits = new Waits(this.engine);
    this.cluster = clusterWorkOn(this.engine, meta);
    this.ending = new Promise((resolve) => (this.end = resolve));
    this.engine.commits$.subscribe(({ unit }) => {
      this.waits.wake(unit.ended);
      // A broker also lets an inbox expire, so this may fail.
      for (const id of unit.departed) options.broker?.forget(id).catch(() => undefined);
    });
  }

  get onlyOffer(): Backend['onlyOffer'] {
    return this.engine.settings.hasBroker ? undefined : this.#worker?.offer;
  }

  get runs(): readonly RunHandle[] {
    return [...this.#inward, ...this.#outward, ...(this.#worker?.runs ?? [])];
  }

  readonly health = (): WorkflowHealth => {
    if (this.#isClosed || this.#failure) return healthOf('closed');
    const { isClosing, outage } = this.engine;
    return healthOf(isClosing ? 'closing' : 'open', outage, this.#broker.outage);
  };

  async open(): Promise<void> {
    const [engine, outbox] = [this.engine, this.#outbox];
    const { broker, kubernetes, onAlert, alertWebhook, retentionMs } = this.#options;
    const { log } = engine.settings;
    const reconciler = kubernetes && (await runKubernetes(kubernetes, this.cluster));
    await this.#startWorker();
    if (onAlert ?? alertWebhook) {
      this.#run(this.#outward, 'alerts', outbox.deliver(ALERTS, deliverAlerts(this.#options, log)));
    }
    this.#run(this.#inward, 'upkeep', upkeep(engine, outbox, this.waits));
    if (broker) {
      const { reports, orders, ticks } = brokerPipelines(broker, engine, outbox, this.#broker);
      this.#run(this.#outward, 'orders', orders);
      this.#run(this.#inward, 'reports', reports);
      this.#run(this.#inward, 'ticks', ticks);
    }
    await engine.advance(async (unit) => {
      await takeOwnBeat(unit);
      if (!this.#worker) return;
      const { id: worker, offer } = this.#worker;
      const beat = { worker, offer, beat: 0, holding: [], isClosing: false };
      await takeAlive(unit, { kind: 'alive', ...beat });
    });
    const registrations$ = engine.commits$.pipe(
      map(({ unit }) => unit.registrations),
      distinctUntilChanged(),
    );
    const schedules = runSchedules(apiFor(this, 'schedule'), registrations$, log);
    this.#run(this.#inward, 'schedules', schedules);
    if (retentionMs) this.#run(this.#inward, 'retention', runRetention(engine, retentionMs));
    if (reconciler) this.#run(this.#inward, 'kubernetes', reconciler);
  }

  /** Throws what ended the service, if that was a failure. What it cannot finish, the next does. */
  async close(): Promise<void> {
    const { engine } = this;
    const drain = (runs: readonly RunHandle[]) =>
      runs.map((run) => run.drain({ timeoutMs: FAREWELL_MS }));
    engine.isClosing = true;
    if (this.#failure) this.waits.failAll(this.#failure.error);
    const { graceMs = FAREWELL_MS } = this.#options;
    const deadline = after(
      Math.min(FAREWELL_MS + graceMs, LONGEST_DELAY_MS),
      () => void engine.stop(),
    );
    await Promise.allSettled([...drain(this.#inward), this.#worker?.close()]);
    this.#outbox.stopClaiming();
    await Promise.allSettled(drain(this.#outward));
    await engine.advance().catch(() => undefined);
    await engine.stop();
    deadline.unsubscribe();
    this.#isClosed = true;
    this.waits.failAll(closedError());
    if (this.#failure) throw this.#failure.error;
  }

  async #startWorker(): Promise<void> {
    const { ownWorker, beatMs } = this.engine.settings;
    if (ownWorker === undefined) return;
    const link: WorkerLink = {
      ordersFor: () => Promise.resolve(this.#orders.batches$),
      toServices: () => toEngine(this.engine),
    };
    this.#worker = await startWorker(link, { ...this.#options, beatMs }, ownWorker);
    this.#worker.done.then(this.end, this.#fail);
    // Another service leaves its stop orders for this one's worker in the outbox.
    const pass = sink<readonly AddressedOrder[]>((orders) => {
      orders.forEach(this.#toOwnWorker);
    });
    this.#run(this.#outward, 'stops', this.#outbox.deliver(ownWorker, pass));
  }

  #run(runs: RunHandle[], name: string, pipeline: Observable<unknown>): void {
    const run = start(pipeline, { name: `workflow ${name}`, log: this.engine.settings.log });
    // A service with a pipeline missing would stall, so draining one closes all.
    run.done.then(this.end, this.#fail);
    runs.push(watchOnly(run));
  }

  readonly #fail = (error: unknown): void => {
    if (!this.engine.isClosing) this.#failure ??= { error };
    this.end();
  };
}
