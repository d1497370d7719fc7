import { ReceiptError } from '../../base/errors.js';
import { current, type Origin } from '../runs/link.js';
import { Stake, type Receipt } from '../runs/receipt.js';
import type { Anchor } from '../runs/run.js';
import { afterStage, joined, NO_CARGO, type Cargo, type StageEffect } from './cargo.js';
import type { AnySubscriber } from './rxjs-internals.js';

/** The operator just before a port, if it has a say in what goes with the values that it emits. */
export interface Feeder {
  /** Takes the place of the port's `take`. */
  emit(value: unknown): void;
  /** Gives the port of a subscriber that the operator has just made for one of its values. */
  adopt?(subscriber: AnySubscriber): Port | undefined;
  /** The operator is completing. */
  end?(): void;
  /** If it emits windows, who sends the records for them. */
  readonly windowSender?: Origin | undefined;
  /** One of its inputs is completing, so it has not been cut short. */
  isFlushing?: boolean;
}

/** Only one operator can account for what a port gets. */
export const isUnfed = (output: Port | undefined): boolean =>
  output !== undefined && !output.feeder;

/** The output of a stage. */
export interface Outlet {
  readonly port: Port;
  readonly effect: StageEffect;
}

/**
 * Stands in for one RxJS subscriber: an input of an operator, whose `output` is the next port.
 *
 * This class is the rule for an operator that passes a value on within the call that brought it,
 * as `map` does. The current receipt then needs no help. Each other rule is a subclass.
 */
export class Port {
  /** Whether this rule can be right for a subscriber with this output, or with none. */
  static fits = (output: Port | undefined): boolean => output !== undefined;
  /** Whether it is right even if values have entered the operator unseen. */
  static canJoinLate: (output: Port) => boolean = () => true;

  readonly subscriber: AnySubscriber;
  readonly output: Port | undefined;
  readonly name: string;
  feeder: Feeder | undefined = undefined;
  cargo = NO_CARGO;
  /** It is inside `dropping`. */
  isDropping: boolean;
  /** Its values only tell an operator when, and nothing on their way there could write them. */
  readonly onlySignals: boolean;
  /** Where a source or stage that is upstream of here joins a run. */
  anchor: Anchor | undefined = undefined;
  readonly #next: AnySubscriber['next'];
  readonly #error: AnySubscriber['error'];
  readonly #complete: AnySubscriber['complete'];

  constructor(subscriber: AnySubscriber, output: Port | undefined, name: string) {
    this.subscriber = subscriber;
    this.output = output;
    this.name = name;
    this.isDropping = output?.isDropping ?? false;
    this.onlySignals = output?.onlySignals ?? false;
    /* eslint-disable @typescript-eslint/unbound-method -- They are called on the subscriber. */
    this.#next = subscriber.next;
    this.#error = subscriber.error;
    this.#complete = subscriber.complete;
    /* eslint-enable @typescript-eslint/unbound-method */
  }

  /** What the subscriber's `next` does now. */
  receive(value: unknown): void {
    if (current.fork !== undefined) current.fork.reach(this, value);
    else if (this.feeder !== undefined) this.feeder.emit(value);
    else this.take(value);
  }

  /** The rule: what becomes of the current receipt as a value enters the operator. */
  take(value: unknown): void {
    this.pass(value);
  }

  /** What the subscriber's `next` did before. */
  pass(value: unknown): void {
    this.#next.call(this.subscriber, value);
  }

  complete(): void {
    this.feeder?.end?.();
    const operator = this.output?.feeder;
    if (operator) operator.isFlushing = true;
    apart(() => {
      this.passCompletion();
    });
    if (operator) operator.isFlushing = false;
  }

  passCompletion(): void {
    this.#complete.call(this.subscriber);
  }

  error(error: unknown): void {
    if (!this.mayLetGo) current.receipt?.spoil();
    apart(() => {
      this.#error.call(this.subscriber, error);
    });
  }

  /** The ports that its values go to next. A stage is as far as they go. */
  onward(): Iterable<Port> {
    return this.output ? [this.output] : [];
  }

  /** Pauses a new sender if the operator is full already. */
  admitSender?(sender: Origin): void;

  /** What the operator adds to the cargo. */
  forward(cargo: Cargo): Cargo {
    return cargo;
  }

  /** If this is a stage's inlet, where that stage emits. */
  get outlets(): Iterable<Outlet> {
    return [];
  }

  /** Why no receipt can pass here, if the shape of the pipeline alone shows that. */
  objection(): string | undefined {
    return undefined;
  }

  /** The run and stage that this port's chain ends in. Only the last port knows. */
  get home(): Anchor | undefined {
    return this.output?.home;
  }

  /** Its chain ends in a bare `subscribe`. */
  get isLoose(): boolean {
    return this.output?.isLoose ?? false;
  }

  /**
   * A Subject feeds it, while a source feeds its operator by another input. The Subject may be fed
   * from further on, so the current receipt is left out: each record would wait for the next.
   */
  get isSideInput(): boolean {
    return !this.cargo.hasSenders && this.output?.cargo.hasSenders === true;
  }

  /** Nothing here has to be followed: it is past the last sink, or only looks on from a branch. */
  get mayLetGo(): boolean {
    const { isStored, isUnstored, isBranch } = this.cargo;
    if (isBranch && (this.onlySignals || this.isLoose)) return true;
    return isStored && !isUnstored && !this.leadsToStage;
  }

  get leadsToStage(): boolean {
    return this.output?.leadsToStage ?? false;
  }

  /** A stage, or an operator such as `concatMap`, may yet write its values. */
  get leadsToWork(): boolean {
    return this.output?.leadsToWork ?? false;
  }

  /** Takes note of what can come here, and so does each port after it. */
  expect(more: Cargo): void {
    const cargo = joined(this.cargo, more);
    if (cargo === this.cargo) return;
    this.cargo = cargo;
    const objection = cargo.hasReceipts && !this.mayLetGo ? this.objection() : undefined;
    if (objection !== undefined) {
      this.fail(objection);
      return;
    }
    for (const port of this.onward()) port.expect(this.forward(cargo));
    for (const { port, effect } of this.outlets) port.expect(afterStage(cargo, effect));
  }

  /** The current record cannot be followed from here. Says whether that has failed the run. */
  refuse(problem: string, receipt = current.receipt): boolean {
    if (receipt === undefined || this.mayLetGo) return false;
    const commits = (this.home ?? current.sender)?.member.run.commits;
    if (receipt.stake === Stake.commit) commits?.waitForEnd();
    if (receipt.stake === Stake.ack || !commits) receipt.spoil();
    if (receipt.stake === Stake.ack) this.fail(problem);
    return receipt.stake === Stake.ack;
  }

  /** Ends the run from the side, so that no `catchError` can hide it. */
  fail(problem: string): void {
    const error = new ReceiptError(`Cannot tell when to acknowledge: ${problem}`);
    current.receipt?.spoil();
    for (const one of [this.home, current.sender]) one?.member.run.fail(error);
    // A bare subscriber belongs to no run, and has to be told.
    [...chainFrom(this)].at(-1)?.subscriber.error(error);
  }
}

export function* chainFrom(start: Port): Generator<Port> {
  for (let port: Port | undefined = start; port; port = port.output) yield port;
}

/** All that a value can pass from `start` until it reaches a stage, in every known branch. */
export function stretchFrom(start: Port, most = Infinity, ports = new Set<Port>()): Set<Port> {
  ports.add(start);
  for (const next of start.onward()) {
    if (ports.size >= most) break;
    if (!ports.has(next)) stretchFrom(next, most, ports);
  }
  return ports;
}

/** Does `work` with no record current. What an operator emits as it ends has receipts of its own. */
export function apart(work: () => void): void {
  const { sender, receipt, fork } = current;
  current.sender = current.receipt = current.fork = undefined;
  current.depth++;
  try {
    work();
  } finally {
    current.depth--;
    current.sender = sender;
    current.receipt = receipt;
    current.fork = fork;
  }
}

/** A value on its way, and one claim on its receipt. */
export interface Parcel {
  readonly value: unknown;
  readonly sender: Origin | undefined;
  readonly receipt: Receipt | undefined;
}

/** Gives a port a value while its sender and receipt are current, and then gives up the claim. */
export function carry(
  port: Port,
  entrance: 'receive' | 'take' | 'pass',
  { value, sender, receipt }: Parcel,
): void {
  const { sender: outerSender, receipt: outerReceipt, fork, anchor } = current;
  const claimed = receipt?.claimed;
  current.sender = sender;
  current.receipt = receipt;
  current.fork = current.anchor = undefined;
  try {
    if (entrance === 'receive') port.receive(value);
    else if (entrance === 'take') port.take(value);
    else port.pass(value);
  } finally {
    current.sender = outerSender;
    current.receipt = outerReceipt;
    current.fork = fork;
    current.anchor = anchor;
  }
  if (receipt === undefined) return;
  // What nothing claimed was dropped, unless it met an operator that ended, as `takeWhile` does.
  if (port.subscriber.closed && receipt.claimed === claimed && !port.mayLetGo) receipt.abandon();
  else receipt.release();
}
