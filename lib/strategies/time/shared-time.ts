// How processes that share a source's partitions share a time operator. Each partition has a mark
// that only its reader writes: its highest time, and the watermark by which its records are late.
// An entry is closed once every mark's watermark has passed it, so no process can add to it afterwards.
import type { Partition } from '../commits/account.js';
import type { Ledger } from '../commits/ledger.js';
import { tagOf } from '../stores/format.js';
import type { StoredShelf } from '../stores/stored-shelf.js';
import type { InputClock, Peer } from './input-clock.js';
import type { StoredTime, TimeMark } from './time-mark.js';

const NO_MARK: TimeMark = { highs: [], notes: [] };

const watermarkOf = ({ watermark = -Infinity }: TimeMark): number => watermark;
const leastOf = (marks: readonly TimeMark[]): number =>
  marks.reduce((least, mark) => Math.min(least, watermarkOf(mark)), Infinity);

/** The marks of the partitions that feed one stage, for as long as none changes hands. */
export class SharedTime {
  /** What the other processes have last committed, by partition. */
  readonly peers = new Map<string, Peer>();
  /** Entries may be closed up to this, as far as the other processes go. */
  limit = -Infinity;
  /** They have come further since this process last looked for due entries. */
  mayCloseMore = false;
  readonly #own: readonly string[];
  readonly #others: readonly string[];
  readonly #ownHomes: ReadonlySet<string>;
  readonly #otherHomes: ReadonlySet<string>;
  /** It closes the entries whose partition nobody reads. */
  readonly #isFirst: boolean;
  readonly #marks = new Map<string, TimeMark>();
  #home: { readonly partitions?: readonly object[]; readonly tag?: string } = {};
  #isAsking = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly stored: StoredTime,
    private readonly clocks: readonly InputClock[],
    private readonly shelf: StoredShelf,
  ) {
    const accounts = clocks
      .flatMap(({ accounts }) => [...accounts])
      .filter((one) => one.allPartitions);
    const own = new Set(accounts.flatMap(({ partitions }) => partitions.map(({ id }) => id)));
    const all = new Set(accounts.flatMap((one) => one.allPartitions?.map(({ id }) => id) ?? []));
    this.#own = [...own];
    this.#others = [...all].filter((id) => !own.has(id));
    this.#ownHomes = new Set(this.#own.map(tagOf));
    this.#otherHomes = new Set(this.#others.map(tagOf));
    this.#isFirst = own.has([...all].sort()[0] ?? '');
  }

  get hasWork(): boolean {
    return this.mayCloseMore || this.hasNews;
  }

  /** One of its partitions has gone idle, or has woken, since its mark was written. */
  get hasNews(): boolean {
    return this.#own.some((id) => this.#isIdle(id) !== (this.#marks.get(id)?.isIdle ?? false));
  }

  /** What is put from now on comes from a record of these partitions, whose reader is to close it. */
  noteHome(partitions: readonly object[] | undefined): void {
    if (partitions && partitions !== this.#home.partitions) {
      const [first] = partitions as Partition[];
      this.#home = { partitions, tag: first && tagOf(first.id) };
    }
    this.shelf.home = partitions && this.#home.tag;
  }

  /** Whether it is for another process to close the entry of a key that is ready. */
  isOthers(key: string): boolean {
    if (this.#others.length === 0) return false;
    const { exists, home = '' } = this.shelf.peek(key);
    const isOwn = this.#ownHomes.has(home) || (this.#isFirst && !this.#otherHomes.has(home));
    return !exists || !isOwn;
  }

  /** Its own partitions' marks as one. One with a low watermark takes the others' back with it. */
  async load(): Promise<TimeMark> {
    const { stored, ledger } = this;
    const texts = await ledger.marks.getAll(this.#own.map((id) => stored.nameOf(id)));
    this.#own.forEach((id, at) => {
      const text = texts[at];
      if (text !== undefined) this.#marks.set(id, stored.read(text));
    });
    const own = [...this.#marks.values()];
    await this.poll(false);
    const least = leastOf(own.length > 0 ? own : [...this.#marks.values()]);
    return {
      watermark: least < Infinity ? least : undefined,
      highs: this.clocks.map((_, at) => own.flatMap(({ highs }) => highs[at] ?? [])),
      notes: own.flatMap(({ notes }) => notes),
    };
  }

  /** Reads the other processes' marks. `isPageFull` says that their due entries may hide its own. */
  async poll(isPageFull: boolean): Promise<void> {
    if (this.#isAsking) return;
    const [{ stored, ledger }, before] = [this, this.limit];
    this.#isAsking = true;
    const texts = await ledger.marks.peekAll(this.#others.map((id) => stored.nameOf(id)));
    this.#isAsking = false;
    const marks = this.#others.map((id, at) => {
      const text = texts[at];
      if (text === undefined) return NO_MARK;
      const mark = stored.read(text);
      const highs = mark.highs.map(([own]) => own?.[1] ?? -Infinity);
      this.#marks.set(id, mark);
      this.peers.set(id, { highs, isIdle: mark.isIdle === true });
      return mark;
    });
    this.limit = this.#own.length > 0 ? leastOf(marks) : -Infinity;
    this.mayCloseMore ||= this.#others.length > 0 && (isPageFull || this.limit > before);
  }

  save(whole: TimeMark): void {
    const highs = whole.highs.map((input) => new Map(input));
    this.#own.forEach((id, at) => {
      // Another process may have closed entries by what the mark has said.
      const watermark = Math.max(watermarkOf(whole), watermarkOf(this.#marks.get(id) ?? NO_MARK));
      const mark = {
        watermark: watermark > -Infinity ? watermark : undefined,
        highs: highs.map((input) =>
          input.has(id) ? [[id, input.get(id) as number] as const] : [],
        ),
        notes: at === 0 ? whole.notes : [],
        isIdle: this.#isIdle(id),
      };
      this.#marks.set(id, mark);
      this.stored.save(mark, this.stored.nameOf(id));
    });
  }

  #isIdle(id: string): boolean {
    return this.clocks.some(({ idle }) => idle.has(id));
  }
}
