import { LRUCache } from 'lru-cache';
import {
  endReport,
  keyOf,
  type AttemptId,
  type RunOrder,
  type WorkerOrder,
} from '../model/messages.js';
import type { SendReport } from './reporter.js';

/** How many ended attempts are remembered, so that a repeat of their orders does nothing. */
const REMEMBERED = 50_000;

/** It must leave no listener on `signal`. */
export type Execute = (order: RunOrder, signal: AbortSignal) => Promise<void>;

interface HeldAttempt extends AttemptId {
  /** Until it starts, it has none. */
  controller?: AbortController;
  isWaiting: boolean;
}

/** A worker's attempts, each from its first order until its last report is sent. */
export class HeldAttempts {
  /** From then on, each new attempt is given back. */
  isClosing = false;
  readonly #held = new Map<string, HeldAttempt>();
  readonly #ended = new LRUCache<string, true>({ max: REMEMBERED });
  /** A signal is slow to make, so one that did not fire serves the next attempt. */
  readonly #unfired: AbortController[] = [];
  readonly #report: SendReport;
  #onEmpty: (() => void) | undefined;

  constructor(report: SendReport) {
    this.#report = report;
  }

  list(): AttemptId[] {
    return Array.from(this.#held.values(), ({ jobId, attempt }) => ({ jobId, attempt }));
  }

  /** Obeys a `stop` at once, and tells whether the order is a `run` that is still to be run. */
  take(order: WorkerOrder): order is RunOrder {
    const key = keyOf(order);
    const known = this.#held.get(key);
    if (known && order.kind === 'stop') this.#stop(known);
    if (known ?? this.#ended.has(key)) return false;
    const held = { jobId: order.jobId, attempt: order.attempt, isWaiting: true };
    this.#held.set(key, held);
    // A stop that has overtaken its run ends the attempt here, and the run is then a repeat.
    if (order.kind === 'stop' || this.isClosing) this.#stop(held);
    return held.isWaiting;
  }

  /** Does nothing if the attempt was stopped while it waited. */
  async run(order: RunOrder, execute: Execute): Promise<void> {
    const held = this.#held.get(keyOf(order));
    if (!held?.isWaiting) return;
    held.isWaiting = false;
    const controller = (held.controller = this.#unfired.pop() ?? new AbortController());
    try {
      await execute(order, controller.signal);
    } finally {
      if (!controller.signal.aborted) this.#unfired.push(controller);
      this.#release(held);
    }
  }

  /** Gives back what has not started. Resolves when nothing is held. */
  giveBack(): Promise<void> {
    for (const held of this.#held.values()) if (held.isWaiting) this.#stop(held);
    return new Promise((resolve) => {
      this.#onEmpty = resolve;
      if (this.#held.size === 0) resolve();
    });
  }

  stopAll(): void {
    for (const held of this.#held.values()) this.#stop(held);
  }

  #stop(held: HeldAttempt): void {
    held.controller?.abort();
    if (!held.isWaiting) return;
    held.isWaiting = false;
    void this.#report(endReport(held, { status: 'stopped' })).then(() => {
      this.#release(held);
    });
  }

  #release(held: HeldAttempt): void {
    const key = keyOf(held);
    this.#held.delete(key);
    this.#ended.set(key, true);
    if (this.#held.size === 0) this.#onEmpty?.();
  }
}
