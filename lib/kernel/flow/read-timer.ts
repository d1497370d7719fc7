import { steadyTime } from '../../base/clock.js';
import type { Receipt } from '../runs/receipt.js';
import type { Member } from '../runs/run.js';
import type { Reader } from './reader.js';

/** Times a sample of a source's reads, and has the run follow their items to the end. */
export class ReadTimer {
  readonly #member: Member;
  /** If the latest read is timed, how many reads it stands for. */
  #weight = 0;
  #readAt = 0;

  constructor(member: Member) {
    this.#member = member;
  }

  read<T>(reader: Reader<T>): ReturnType<Reader<T>['read']> {
    this.#weight = this.#member.meter.sample();
    return this.#weight > 0 ? this.#readTimed(reader) : reader.read();
  }

  /** The receipt with which an item goes on. */
  receiptFor(receipt: Receipt | undefined): Receipt | undefined {
    return this.#weight > 0 ? this.#follow(receipt) : receipt;
  }

  #readTimed<T>(reader: Reader<T>): ReturnType<Reader<T>['read']> {
    this.#readAt = steadyTime();
    const result = reader.read();
    this.#member.meter.noteCall(this.#readAt, this.#weight);
    return result;
  }

  #follow(receipt: Receipt | undefined): Receipt | undefined {
    const { meter, drains, run } = this.#member;
    const weight = this.#weight;
    this.#weight = 0;
    meter.charge('cpu');
    meter.current.latency.add(steadyTime() - this.#readAt, weight);
    return drains ? run.watch.follow(receipt, weight) : receipt;
  }
}
