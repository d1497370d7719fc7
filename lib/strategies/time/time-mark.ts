// What a store keeps of a time operator beside its keys. A change needs a new `version`.
import { OptionError } from '../../base/errors.js';
import type { Ledger } from '../commits/ledger.js';
import { DamagedStateError } from '../stores/format.js';

export interface TimeMark {
  /** JSON has no infinity, so there is none before the first. */
  readonly watermark?: number | undefined;
  /** For each input, the highest time of each partition. */
  readonly highs: readonly (readonly (readonly [string, number])[])[];
  readonly notes: readonly (readonly [number, number])[];
  /** In the mark of one partition: it holds no watermark back. */
  readonly isIdle?: boolean;
}

interface StoredMark extends TimeMark {
  readonly version: 1;
  /** The options that its keys depend on. */
  readonly shape: string;
  /** The run that wrote it last, and a count that makes each of its commits meet those of any other. */
  readonly writer: string;
  readonly count: number;
}

export class StoredTime {
  #count = 0;

  constructor(
    private readonly ledger: Ledger,
    private readonly name: string,
    private readonly owner: string,
    private readonly shape: string,
  ) {}

  /** The name of one partition's mark, where processes share the stage. */
  nameOf(partitionId: string): string {
    return `${this.name}@source:${partitionId}`;
  }

  async load(): Promise<TimeMark> {
    const { ledger, name, owner } = this;
    const text = await ledger.marks.get(name);
    if (text === undefined) return { highs: [], notes: [] };
    const mark = this.read(text);
    if (mark.writer !== ledger.writer && ledger.owned.has(name)) {
      throw new OptionError(
        `${owner}: another process has taken it over. One watermark covers all its keys, so it runs in ` +
          'one process at a time, unless all its records come from readKafka through no other aggregate or join.',
      );
    }
    return mark;
  }

  read(text: string): StoredMark {
    const [{ owner, shape }, mark] = [this, this.#parse(text)];
    if (mark.shape !== shape) {
      throw new OptionError(
        `${owner}: its stored state has ${mark.shape}, and it is now given ${shape}. ` +
          'Change that back, or give the stage a new name to start afresh.',
      );
    }
    this.#count = Math.max(this.#count, mark.count);
    return mark;
  }

  /** Nothing deletes it. */
  save(mark: TimeMark | undefined, name = this.name): void {
    const { ledger, shape } = this;
    const stored = mark && {
      version: 1,
      shape,
      writer: ledger.writer,
      count: ++this.#count,
      ...mark,
    };
    ledger.marks.set(name, stored && JSON.stringify(stored));
  }

  committed(): void {
    this.ledger.owned.add(this.name);
  }

  #parse(text: string): StoredMark {
    let mark: Partial<StoredMark> | null = null;
    try {
      mark = JSON.parse(text) as Partial<StoredMark> | null;
    } catch {
      // Reported below.
    }
    const isWhole =
      mark?.version === 1 &&
      Array.isArray(mark.highs) &&
      Array.isArray(mark.notes) &&
      mark.highs.every(Array.isArray);
    if (isWhole && ['number', 'undefined'].includes(typeof mark?.watermark))
      return mark as StoredMark;
    throw new DamagedStateError(
      `${this.owner}: its stored watermark is damaged, or from a later release.`,
    );
  }
}
