// Operators that hand a value to subscribers of their own. One that reaches nobody would be lost.
import type { Observable } from 'rxjs';
import { current, type Origin } from '../runs/link.js';
import { Receipt } from '../runs/receipt.js';
import type { Anchor } from '../runs/run.js';
import { Pool } from './brake.js';
import type { Cargo, Window } from './cargo.js';
import { Stake } from '../runs/receipt.js';
import { carry, isUnfed, Port, type Feeder } from './port.js';
import { NO_LATEST, NO_SINK, noSubscriber, PUBLISH_LAST, REPLAYED } from './refusals.js';
import { endsItsGroups, type AnySubscriber } from './rxjs-internals.js';

/** Its branches are the ports that a value is seen to reach from here, within the call. */
export class Fork extends Port {
  protected readonly branches = new Set<Port>();
  protected hasSentReceipts = false;
  /** For `connect`, the Subject that its branches subscribe to. */
  subject: unknown = undefined;
  readonly #home = current.anchor;
  #reached = 0;
  #cut = 0;
  #isBroken = false;

  override take(value: unknown): void {
    const { receipt } = current;
    const [reached, cut] = [this.#reached, this.#cut];
    this.hasSentReceipts ||= receipt?.stake === Stake.ack;
    if (this.#isBroken) receipt?.spoil();
    current.fork = this;
    current.depth++;
    try {
      this.pass(value);
    } finally {
      current.depth--;
      current.fork = undefined;
    }
    if (receipt === undefined || this.#reached > reached) return;
    if (this.#cut > cut || this.subscriber.closed) {
      if (!this.mayLetGo) receipt.spoil();
    } else if (!this.isDropping) {
      const areAllLoose = this.branches.size > 0 && [...this.branches].every((one) => one.isLoose);
      this.refuse(areAllLoose ? NO_SINK : this.unreached());
    }
  }

  reach(port: Port, value: unknown): void {
    const { receipt } = current;
    const claimed = receipt?.claimed;
    current.fork = undefined;
    try {
      if (port !== this.output && !this.branches.has(port)) this.link(port);
      if (!port.subscriber.closed) port.receive(value);
    } finally {
      current.fork = this;
    }
    if (receipt === undefined) return;
    if (port.subscriber.closed && receipt.claimed === claimed) this.#cut++;
    else if (port === this.output || !port.isLoose) this.#reached++;
  }

  link(branch: Port): void {
    this.branches.add(branch);
    branch.subscriber.add(() => this.branches.delete(branch));
    branch.expect(this.forward(this.cargo));
  }

  override onward(): Iterable<Port> {
    return this.output ? [this.output, ...this.branches] : this.branches;
  }

  override forward(cargo: Cargo): Cargo {
    return { ...this.forked(cargo), isBranch: true };
  }

  /** Branches that share a later fork share the first too, so only that is listed. */
  protected forked(cargo: Cargo): Cargo {
    return cargo.forks.length > 0 ? cargo : { ...cargo, forks: [this] };
  }

  override get home(): Anchor | undefined {
    return this.output ? this.output.home : this.#home;
  }

  override get leadsToStage(): boolean {
    if (this.output?.leadsToStage ?? (this.#home !== undefined && !this.#home.isEnd)) return true;
    for (const { home } of this.branches) if (home && !home.isEnd) return true;
    return false;
  }

  override get leadsToWork(): boolean {
    return this.output?.leadsToWork ?? !this.isLoose;
  }

  protected unreached(): string {
    return noSubscriber(this.name);
  }

  /** For a value whose record is past recall. It is written, and only then does the run fail. */
  protected deliverAndFail(port: Port, value: unknown, problem: string): void {
    if (!this.hasSentReceipts || port.mayLetGo) {
      port.take(value);
      return;
    }
    this.#isBroken = true;
    const receipt = new Receipt(() => {
      port.fail(problem);
    });
    carry(port, 'take', { value, sender: undefined, receipt });
  }
}

/** `share`, `connect`, `publish` and `connectable`. */
export class Share extends Fork {
  static override fits = (output: Port | undefined): boolean => output === undefined;

  /** Adds a branch. What it gets before `subscribe` returns is a replay. */
  admit(branch: Port, subscribe: () => void): void {
    const { fork } = current;
    this.link(branch);
    const reach = (port: Port, value: unknown): void => {
      current.fork = undefined;
      if (port === branch) this.deliverAndFail(port, value, REPLAYED);
      else port.receive(value);
      current.fork = replay;
    };
    const replay = { reach };
    current.fork = replay;
    try {
      subscribe();
    } finally {
      current.fork = fork;
    }
  }
}

export class Publish extends Share {
  protected override unreached(): string {
    return `${super.unreached()} ${PUBLISH_LAST}`;
  }
}

/** The main input of `withLatestFrom`. */
export class WithLatestFrom extends Fork {
  override forward(cargo: Cargo): Cargo {
    return cargo;
  }

  protected override unreached(): string {
    return NO_LATEST;
  }
}

/** The `window` operators. A window stands for no record: the records in it have the receipts. */
export abstract class Windowing extends Fork implements Feeder, Window {
  static override fits = isUnfed;

  declare readonly output: Port;
  readonly pool = new Pool(this.name);
  /** Gives a window through which its subscribers can be seen. */
  wrap: ((window: Observable<unknown>) => Observable<unknown>) | undefined = undefined;

  constructor(subscriber: AnySubscriber, output: Port, name: string) {
    super(subscriber, output, name);
    output.feeder = this;
  }

  abstract get closes(): Window['closes'];

  override admitSender(sender: Origin): void {
    this.pool.brake.admit(sender);
  }

  emit(window: unknown): void {
    const value = this.wrap?.(window as Observable<unknown>) ?? window;
    carry(this.output, 'take', { value, sender: undefined, receipt: undefined });
  }

  override reach(port: Port, value: unknown): void {
    if (port === this.output) this.emit(value);
    else super.reach(port, value);
  }

  override onward(): Iterable<Port> {
    return this.branches;
  }

  override forward(cargo: Cargo): Cargo {
    return { ...super.forward(cargo), windows: [...cargo.windows, this] };
  }

  override get leadsToWork(): boolean {
    return true;
  }
}

/** Its windows close by time or by a signal, and so go on doing that while the source is paused. */
export class TimedWindows extends Windowing {
  windowSender: Origin | undefined = undefined;

  override take(value: unknown): void {
    this.windowSender = current.sender;
    super.take(value);
  }

  override get closes(): Window['closes'] {
    return 'otherwise';
  }
}

export class WindowCount extends Windowing {
  override get closes(): Window['closes'] {
    return 'by count';
  }
}

export class GroupBy extends Windowing {
  #hasDuration = false;

  override link(branch: Port): void {
    this.#hasDuration ||= endsItsGroups(this.subscriber);
    super.link(branch);
  }

  override get closes(): Window['closes'] {
    return this.#hasDuration ? 'otherwise' : 'never';
  }
}
