import { wallTime } from '../../base/clock.js';
import type { Member } from '../../kernel/runs/run.js';
import { encodeState, randomText } from '../stores/format.js';
import type { StoredShelf } from '../stores/stored-shelf.js';
import { TimeError } from './event-time.js';

const WARN_EVERY_MS = 60_000;

/** The late records of one stage. */
export class LateRecords {
  count = 0;
  readonly #name: string;
  readonly #member: Member;
  #toldAt = -Infinity;

  constructor(name: string, member: Member) {
    this.#name = name;
    this.#member = member;
  }

  /** For a stage with no `onLate`. Without a store's shelf to keep the record on, it throws. */
  keep(value: unknown, time: number, watermark: number, shelf: StoredShelf | undefined): void {
    const [at, passed] = [time, watermark].map((ms) => new Date(ms).toISOString());
    const problem = `${this.#name}: a record of ${at} came when the watermark was at ${passed}.`;
    if (!shelf) throw new TimeError(`${problem} Raise graceMs, or give onLate.`);
    shelf.put(shelf.create(`${at} ${randomText()}`), encodeState(this.#name, value));
    if (wallTime() - this.#toldAt < WARN_EVERY_MS) return;
    this.#toldAt = wallTime();
    this.#member.run.log.warn(
      `${problem} Late records are kept in the store: ${this.count} so far.`,
    );
  }
}
