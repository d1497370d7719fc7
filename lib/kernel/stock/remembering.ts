// Operators whose output depends on earlier values, which no store keeps for them.
import { first, last, partition, type Observable } from 'rxjs';
import { SluiceError } from '../../base/errors.js';
import { current } from '../runs/link.js';
import { Stake } from '../runs/receipt.js';
import { passIntercepted, predicateOf, type Callback } from './callback.js';
import { Filtering } from './passing.js';
import { Port } from './port.js';

const SELECTING = 'skip (or elementAt, or filter or find with an index)';
const RESUMES =
  "After a restart the run's store resumes the source in the middle, so the results would be wrong.";

const remembers = (name: string): string =>
  `${name} remembers earlier records only in memory. ${RESUMES} Use shard with state, aggregate or ` +
  'dedupe in its place, or move it after the last sink.';

const counts = (name: string): string =>
  `${name} counts records only in memory. ${RESUMES} Go by what is in the record, count in a shard ` +
  'with state, or move it after the last sink. If its function needs no index, give it one parameter.';

/** Whether the current record is from a source that a store resumes, and has yet to be written. */
function isResumable(port: Port): boolean {
  const { receipt, sender } = current;
  if (receipt === undefined || receipt.stake === Stake.none) return false;
  if (receipt.stake === Stake.ack) {
    const member = (sender ?? port.home)?.member;
    // No commit covers a source that reads for one record.
    if (member?.run.commits?.stats === undefined || !member.drains) return false;
  }
  return !port.mayLetGo;
}

function refuse(port: Port, problem: string): SluiceError {
  const error = new SluiceError(problem);
  current.receipt?.spoil();
  (port.home ?? current.sender)?.member.run.fail(error);
  return error;
}

/** Says whether it has failed the run. */
export function refuseIfResumable(port: Port, name = port.name): boolean {
  if (!isResumable(port)) return false;
  refuse(port, remembers(name));
  return true;
}

/** `distinct` and its like. */
export class Remembering extends Filtering {
  override take(value: unknown): void {
    if (!refuseIfResumable(this)) super.take(value);
  }
}

const secondHalf = (source: Observable<unknown>): Observable<unknown> =>
  partition(source, Boolean)[1];
let indifferent: Set<string | undefined> | undefined;

/** `skip` and `elementAt` are filters whose function does. Some take the index only to pass it on. */
function takesIndex(callback: Callback): boolean {
  if (callback.length < 2 || callback === JSON.parse || callback === JSON.stringify) return false;
  indifferent ??= new Set([first(Boolean), last(Boolean), secondHalf].map(predicateOf));
  return !indifferent.has(String(callback));
}

/** Passes a value on, unless the operator counts resumable records. Says whether that is settled. */
function passUnlessCounted(port: Port, value: unknown, name: string): boolean {
  const isSettled = current.receipt?.stake !== Stake.none;
  if (!isResumable(port)) {
    port.pass(value);
    return isSettled;
  }
  passIntercepted(port.subscriber, value, (callback, proceed) => {
    if (takesIndex(callback)) throw refuse(port, counts(name));
    return proceed();
  });
  return true;
}

export class Mapping extends Port {
  #isChecked = false;

  override take(value: unknown): void {
    if (this.#isChecked || current.receipt === undefined) this.pass(value);
    else this.#isChecked = passUnlessCounted(this, value, 'map with an index');
  }
}

/** `filter` and `find`. */
export class Selecting extends Filtering {
  #isChecked = false;

  override take(value: unknown): void {
    if (this.#isChecked || current.receipt === undefined) this.pass(value);
    else this.#isChecked = passUnlessCounted(this, value, SELECTING);
  }
}
