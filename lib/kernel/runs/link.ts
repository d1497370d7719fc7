import type { Receipt } from './receipt.js';
import type { Anchor, Member } from './run.js';

/** A stock operator that is full, as the producers that it pauses see it. */
export interface Holdup {
  onDrain(): void;
}

/** Who a value comes from, and so who is paused when it finds no room. */
export interface Origin {
  readonly member: Member;
  /** It waits for room downstream. */
  readonly isBlocked: boolean;
  /** Called by each inlet that the value reaches. */
  handOver<T>(inlet: Receiver<T>, value: T, receipt: Receipt | undefined): void;
  /** Pauses until the inlet has room, if it has none. */
  waitFor(inlet: Receiver<never>): void;
  holdUp(by: Holdup): void;
  goOn(by: Holdup): void;
}

/** The origin of a value of an inner Observable: its own producer, if any, and the outer value's. */
export class Relayed implements Origin {
  constructor(
    readonly inner: Origin | undefined,
    readonly outer: Origin,
  ) {}

  get member(): Member {
    return this.outer.member;
  }

  get isBlocked(): boolean {
    return this.outer.isBlocked;
  }

  handOver<T>(inlet: Receiver<T>, value: T, receipt: Receipt | undefined): void {
    if (this.inner) this.inner.handOver(inlet, value, receipt);
    else inlet.accept(value, receipt, undefined);
    this.outer.waitFor(inlet);
  }

  waitFor(inlet: Receiver<never>): void {
    this.inner?.waitFor(inlet);
    this.outer.waitFor(inlet);
  }

  holdUp(by: Holdup): void {
    this.inner?.holdUp(by);
    this.outer.holdUp(by);
  }

  goOn(by: Holdup): void {
    this.inner?.goOn(by);
    this.outer.goOn(by);
  }
}

/** A producer, as the inlets that it feeds see it. */
export interface Sender {
  readonly isSource: boolean;
  readonly links: ReadonlyMap<Receiver<never>, Link>;
  pause(): void;
  resume(): void;
}

/** An inlet, as the producers that feed it see it. */
export interface Receiver<T> extends Anchor {
  /** The producers of the inlet's own stage. */
  readonly outlets: ReadonlySet<Sender>;
  accept(value: T, receipt: Receipt | undefined, link: Link | undefined): void;
  pauseIfFull(link: Link): void;
  whenClosed(teardown: { unsubscribe(): void }): void;
}

/** The way from one producer to one inlet, through whatever stock operators lie between. */
export class Link {
  isPaused = false;
  /** The inlet feeds this producer, so pausing the producer would hang them both. */
  readonly isFeedback: boolean;

  constructor(
    readonly sender: Sender,
    receiver: Receiver<never>,
  ) {
    this.isFeedback = leadsTo(receiver, sender);
  }
}

function leadsTo(start: Receiver<never>, goal: Sender): boolean {
  const reached = new Set(start.outlets);
  for (const sender of reached) {
    for (const [receiver, link] of sender.links) {
      if (!link.isFeedback) for (const outlet of receiver.outlets) reached.add(outlet);
    }
  }
  return reached.has(goal);
}

interface Current {
  /** Who sent the value that is on its way. */
  sender: Origin | undefined;
  /** That value's receipt. Whoever keeps the value claims it. */
  receipt: Receipt | undefined;
  /** The operator that is handing the value to its branches, and wants to know which it reaches. */
  fork: { reach(port: object, value: unknown): void } | undefined;
  /** How many stock operators are in the middle of emitting, and so can take no other value. */
  depth: number;
  /** The inlet whose `subscribe` call is on the stack. */
  anchor: Anchor | undefined;
  /** A source that cannot be paused is pushing, so waiting a turn would only fill a queue. */
  isPushing: boolean;
}

/** RxJS delivers synchronously, so the call stack can say what an envelope otherwise would. */
export const current: Current = {
  sender: undefined,
  receipt: undefined,
  fork: undefined,
  depth: 0,
  anchor: undefined,
  isPushing: false,
};

/** Does `work` with this anchor current, and no value. */
export function within(anchor: Anchor | undefined, work: () => void): void {
  const { sender, receipt, fork, anchor: outerAnchor } = current;
  current.sender = current.receipt = current.fork = undefined;
  current.anchor = anchor;
  try {
    work();
  } finally {
    current.sender = sender;
    current.receipt = receipt;
    current.fork = fork;
    current.anchor = outerAnchor;
  }
}

/** Every way into a stage goes through here, so that handlers run with nothing current. */
export function isolated(work: () => void): void {
  within(undefined, work);
}
