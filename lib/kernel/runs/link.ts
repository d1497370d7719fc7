import type { Receipt } from './receipt.js';
import type { Anchor } from './run.js';

/** A producer, as the inlets that it feeds see it. */
export interface Sender {
  readonly isSource: boolean;
  readonly links: ReadonlyMap<Receiver<never>, Link>;
  /** Called by each inlet that the value being sent reaches. */
  handOver<T>(inlet: Receiver<T>, value: T): void;
  /** Called by `dropping` as the value being sent meets its operator. */
  noteDropping(event: DroppingEvent): void;
  pause(): void;
  resume(): void;
}

/** A value went into the operator, came out, and was seen to by all that follows; or it ended. */
export type DroppingEvent = 'entered' | 'passed' | 'returned' | 'completed';

/** An inlet, as the producers that feed it see it. */
export interface Receiver<T> extends Anchor {
  /** The producers of the inlet's own stage. */
  readonly outlets: ReadonlySet<Sender>;
  accept(value: T, receipt: Receipt | undefined, link: Link | undefined): void;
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
  /** The producer whose `next` call is on the stack. */
  sender: Sender | undefined;
  /** The inlet whose `subscribe` call is on the stack. */
  anchor: Anchor | undefined;
  /** A source that cannot be paused is pushing, so waiting a turn would only fill a queue. */
  isPushing: boolean;
}

/** RxJS delivers synchronously, so the call stack can say what an envelope otherwise would. */
export const current: Current = { sender: undefined, anchor: undefined, isPushing: false };

/** Does `work` with this sender and anchor current. */
export function within(
  sender: Sender | undefined,
  anchor: Anchor | undefined,
  work: () => void,
): void {
  const { sender: outerSender, anchor: outerAnchor } = current;
  current.sender = sender;
  current.anchor = anchor;
  try {
    work();
  } finally {
    current.sender = outerSender;
    current.anchor = outerAnchor;
  }
}

/** Every way into a stage goes through here, so that handlers run with nothing current. */
export function isolated(work: () => void): void {
  within(undefined, undefined, work);
}
