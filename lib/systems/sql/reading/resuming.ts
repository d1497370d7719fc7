// Rows have no ids, so what a run's store keeps of a read tells them apart by digests of their values.
import { createHash } from 'node:crypto';
import { inspect } from 'node:util';
import { toJson } from '../../../io/json/to-json.js';
import { DamagedStateError } from '../../../strategies/stores/format.js';
import { RowError } from '../errors.js';

const VERSION = '1';
const DIGEST_LENGTH = 11;
/** Their digests have to fit in one statement. */
const MOST_TIES = 1_000_000;

/** The position after a delivery, or after its first `count` rows. */
export type PositionAfter = (count?: number) => string;

export function textOf(value: unknown): string {
  try {
    return toJson(value);
  } catch {
    return inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });
  }
}

export const digestOf = (value: unknown): string =>
  createHash('sha256').update(textOf(value)).digest('base64url').slice(0, DIGEST_LENGTH);

/** Adds a row to a digest of several, which ignores their order. */
export const addDigest = (sum: number, row: unknown): number =>
  (sum + Buffer.from(digestOf(row), 'base64url').readUIntBE(0, 6)) % 2 ** 48;

function linesOf(owner: string, stored: string, shape: RegExp): string[] {
  const [version, ...lines] = stored.split('\n');
  if (version === VERSION && shape.test(lines.join('\n'))) return lines;
  throw new DamagedStateError(
    `${owner}: its position in the store is damaged, or of a later release.`,
  );
}

/** How far a plain read has come: a number of rows, and a sum of their digests that ignores their order. */
export class RowCount {
  #count = 0;
  #sum = 0;
  readonly #stored: { count: number; sum: number; wasWhole: boolean };

  constructor(
    private readonly owner: string,
    stored: string | undefined,
  ) {
    const [count = 0, sum = 0, state] = stored
      ? linesOf(owner, stored, /^\d+\n\d+\n(whole|part)$/)
      : [];
    this.#stored = { count: Number(count), sum: Number(sum), wasWhole: state === 'whole' };
  }

  /** Takes the rows that an earlier run has had out of `page`. Says whether they are still the same. */
  passOver(page: unknown[], isLast: boolean): boolean {
    const { count, sum, wasWhole } = this.#stored;
    if (this.#count >= count) return true;
    for (const row of page.splice(0, count - this.#count)) this.#add(row);
    if (this.#count === count ? this.#sum === sum : !isLast) return true;
    if (wasWhole) return false;
    throw new RowError(
      `${this.owner} was cut short after ${count} rows, which the run's store has counted, and the ` +
        'query now begins with other rows. Start over with a store of another name, or give id: null ' +
        'to count rows twice. For rows that change, read with incremental, or give an id(row).',
    );
  }

  take(rows: readonly unknown[], isLast: boolean): PositionAfter {
    const before = this.#count;
    const sums = [this.#sum, ...rows.map((row) => this.#add(row))];
    return (count) => {
      const [taken, state] = [
        count ?? rows.length,
        isLast && count === undefined ? 'whole' : 'part',
      ];
      return [VERSION, before + taken, sums[taken], state].join('\n');
    };
  }

  #add(row: unknown): number {
    this.#count++;
    return (this.#sum = addDigest(this.#sum, row));
  }
}

const digestsIn = (text: string): string[] =>
  text.match(new RegExp(`.{${DIGEST_LENGTH}}`, 'g')) ?? [];

/** The rows that an incremental read has given, and that it may meet again from its checkpoint. */
export class GivenRows {
  /** As text. It is empty before the first row. */
  checkpoint: string;
  /** The digests of those that have the checkpoint's value, and of those beyond it. */
  #ties: string;
  #ahead: string;
  #toPass = new Map<string, number>();
  #inWindow: string[] = [];
  /** The window's last value so far, and how many rows have it. */
  #run = { value: '', length: 0 };

  constructor(
    private readonly owner: string,
    private readonly column: string,
    stored: string | undefined,
    checkpoint: string,
  ) {
    const lines = stored ? linesOf(owner, stored, /^.*\n[\w-]*\n[\w-]*$/s) : [checkpoint];
    [this.checkpoint = '', this.#ties = '', this.#ahead = ''] = lines;
  }

  /** Also when one is read again after a failure. */
  beginWindow(): void {
    this.#toPass = new Map();
    for (const digest of digestsIn(this.#ties + this.#ahead)) {
      this.#toPass.set(digest, (this.#toPass.get(digest) ?? 0) + 1);
    }
    this.#inWindow = [];
    this.#run = { value: '', length: 0 };
  }

  /** No row that was given beyond the checkpoint is still there. */
  endRound(): void {
    this.#ahead = '';
  }

  /** Leaves out the rows that it has given. `end` comes with a window's last page. */
  take<Row>(
    page: readonly Row[],
    end: { readonly checkpoint: string; readonly ties: number } | undefined,
  ): { records: Row[]; positionAfter: PositionAfter } {
    const records: Row[] = [];
    let added = '';
    for (const row of page) {
      const digest = digestOf(row);
      this.#inWindow.push(digest);
      if (this.#passes(digest)) continue;
      records.push(row);
      added += digest;
    }
    this.#followRun(page);
    if (Math.max(this.#run.length, end?.ties ?? 0) > MOST_TIES) throw this.#tooManyTies();
    const before = this.#position;
    if (end) {
      this.checkpoint = end.checkpoint;
      // A row may have joined them between their count and their reading.
      this.#ties = this.#inWindow.slice(-Math.max(end.ties, this.#run.length, 1)).join('');
      this.#ahead = digestsIn(this.#ahead).filter(this.#passes).join('');
    } else {
      this.#ahead += added;
    }
    const after = this.#position;
    const positionAfter: PositionAfter = (count) =>
      count === undefined ? after : before + added.slice(0, count * DIGEST_LENGTH);
    return { records, positionAfter };
  }

  get #position(): string {
    return `${VERSION}\n${this.checkpoint}\n${this.#ties}\n${this.#ahead}`;
  }

  readonly #passes = (digest: string): boolean => {
    const left = this.#toPass.get(digest);
    if (left) this.#toPass.set(digest, left - 1);
    return Boolean(left);
  };

  #followRun(page: readonly unknown[]): void {
    if (page.length === 0) return;
    const valueOf = (row: unknown): string => textOf((row as Record<string, unknown>)[this.column]);
    const value = valueOf(page.at(-1));
    const other = page.findLastIndex((row) => valueOf(row) !== value);
    const earlier = other < 0 && value === this.#run.value ? this.#run.length : 0;
    this.#run = { value, length: earlier + page.length - 1 - other };
  }

  #tooManyTies(): RowError {
    return new RowError(
      `${this.owner}: over a million rows have one value of ${this.column}, which is more than ` +
        "the run's store can tell apart. Give it an id(row), or use a finer column.",
    );
  }
}
