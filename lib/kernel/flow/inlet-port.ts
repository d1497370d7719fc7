import type { Origin, Receiver } from '../runs/link.js';
import type { Anchor } from '../runs/run.js';
import { Port, type Outlet } from '../stock/port.js';
import type { AnySubscriber } from '../stock/rxjs-internals.js';

type Stage = Receiver<never> & {
  readonly outlets: Iterable<Outlet>;
  objection(): string | undefined;
};

/** The end of a chain of stock operators: the subscriber of a stage's inlet. */
export class InletPort extends Port {
  declare anchor: Stage;

  constructor(subscriber: AnySubscriber, inlet: Stage) {
    super(subscriber, undefined, 'a stage');
    this.anchor = inlet;
  }

  override complete(): void {
    this.feeder?.end?.();
    this.passCompletion();
  }

  override objection(): string | undefined {
    return this.anchor.objection();
  }

  override admitSender(sender: Origin): void {
    sender.waitFor(this.anchor);
  }

  override get outlets(): Iterable<Outlet> {
    return this.anchor.outlets;
  }

  override get home(): Anchor {
    return this.anchor;
  }

  override get leadsToStage(): boolean {
    return !this.anchor.isEnd;
  }

  override get leadsToWork(): boolean {
    return this.leadsToStage;
  }
}
