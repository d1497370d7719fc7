import { current, type Origin } from '../runs/link.js';
import type { Run } from '../runs/run.js';
import { Brake, type Pool } from './brake.js';
import type { Passed } from './cargo.js';
import { Fork } from './forks.js';
import { portOf } from './hooks.js';
import { apart, isUnfed, Port } from './port.js';
import { destinationOf, inputsOf, observersOf, type AnySubscriber } from './rxjs-internals.js';

export const recordsIn = (value: unknown): number =>
  Array.isArray(value) ? Math.max(value.length, 1) : 1;

export const isEmptyArray = (value: unknown): boolean => Array.isArray(value) && value.length === 0;

/**
 * A buffer that is empty while its source is paused is left out. Such buffers could fill a slow
 * writer's queue as fast as it empties, and so the pause would never end.
 */
export const isEmptyByPause = (value: unknown, sender: Origin | undefined): boolean =>
  sender !== undefined && isEmptyArray(value) && sender.isBlocked;

/** Whether another input of the port's operator is fed by the same `share`, `connect` or group. */
export function sharesSourceWithSibling(port: Passed): boolean {
  const { cargo, output, name } = port;
  if (cargo.forks.length === 0 || !output) return false;
  return inputsOf(output.subscriber).some((input) => {
    const sibling = portOf(input);
    if (sibling === port || sibling?.name !== name) return false;
    return cargo.forks.some((fork) => sibling.cargo.forks.includes(fork) || feeds(fork, input));
  });
}

/** A late branch of `connect` has no cargo until a value has come through it. */
function feeds(fork: Passed, input: AnySubscriber): boolean {
  const leadsThere = (from: AnySubscriber | undefined): boolean =>
    from !== undefined && (from === input || leadsThere(destinationOf(from)));
  return fork instanceof Fork && observersOf(fork.subject).some(leadsThere);
}

/** An input of an operator that keeps values for later, and with them their receipts. */
export abstract class Keeper extends Port {
  static override fits = isUnfed;

  declare readonly output: Port;
  protected readonly brake = new Brake(this);
  /** Whoever sent the latest value. It is paused when what the operator emits finds no room. */
  sender: Origin | undefined = undefined;
  #run: Run | undefined = undefined;

  constructor(subscriber: AnySubscriber, output: Port, name: string) {
    super(subscriber, output, name);
    output.subscriber.add(() => {
      this.#run?.keepers.delete(this);
      this.abandon();
      apart(() => {
        this.brake.clear();
      });
    });
    subscriber.add(() => {
      apart(() => {
        this.brake.release();
      });
    });
  }

  /** How many records it has that are not finished. */
  abstract get unfinished(): number;

  /** The operator's output has closed, so nothing that it still has will leave. */
  protected abstract abandon(): void;

  get pool(): Pool | undefined {
    const outermost = this.cargo.windows[0];
    return outermost && !this.waitsForItsSource() ? outermost.pool : undefined;
  }

  waitsForItsSource(): boolean {
    return sharesSourceWithSibling(this);
  }

  override admitSender(sender: Origin): void {
    this.brake.admit(sender);
  }

  protected noteSender(): void {
    const { sender } = current;
    if (sender === undefined || sender === this.sender) return;
    this.sender = sender;
    if (this.#run || this.output.subscriber.closed) return;
    this.#run = sender.member.run;
    this.#run.keepers.add(this);
  }
}
