// The rows of a last sink wait in memory, and are written in the transaction of the run's commit.
import { sql } from 'kysely';
import { Scale } from '../../../base/size.js';
import type { SinkCommits } from '../../../io/connector/sink-commits.js';
import type { SinkContext } from '../../../io/connector/sink.js';
import type { Participant, Staged } from '../../../strategies/commits/participant.js';
import type { AnyKysely, Atomically, Database, SqlWrite } from '../dialect.js';
import { withPluginsOf } from '../kysely-internals.js';
import type { RowGroup } from '../rows.js';

/** Batches are joined up to this many rows, to save round trips. */
const ROWS_IN_A_PART = 5000;
/** What a row takes beside its values. */
const ROW_BYTES = 100;

/** How one subscription of a sink stores its rows. */
export interface RowWriter<Record> {
  readonly changeOf: (record: Record) => RowGroup;
  readonly tellsWhenSent?: boolean;
  /** Does for a coming `apply` what needs no database. */
  readonly prepare?: (changes: readonly RowGroup[]) => void;
  /** Does what cannot be done within a transaction. */
  readonly open?: (signal: AbortSignal) => Promise<void>;
  /** After the last batch, writes what it has held back. */
  readonly finish?: () => Promise<void>;
  /** All or none, in a transaction of its own unless it is given another way. */
  readonly apply: (
    changes: readonly RowGroup[],
    signal: AbortSignal,
    atomically?: Atomically,
  ) => Promise<void>;
}

interface Rows {
  readonly records: readonly unknown[];
  readonly changes: readonly RowGroup[];
}

/** Batches that are written together, all or none. */
type Part = readonly Rows[];

export class StagedRows<Record> implements Participant {
  readonly error: Participant['error'];
  readonly #leave: () => void;
  readonly #scale = new Scale();
  #parts: Rows[][] = [];
  #rowsInLast = 0;
  #isUnconfirmed = false;

  constructor(
    private readonly database: Database,
    private readonly writer: RowWriter<Record>,
    private readonly commits: SinkCommits,
    private readonly context: SinkContext,
  ) {
    this.error = commits.error;
    this.#leave = commits.join(this);
  }

  get hasWork(): boolean {
    return this.#parts.length > 0;
  }

  add(records: readonly Record[], changes: readonly RowGroup[]): void {
    if (changes.length === 0) return;
    if (!this.hasWork || this.#rowsInLast + changes.length > ROWS_IN_A_PART) {
      this.#parts.push([]);
      this.#rowsInLast = 0;
    }
    this.#parts.at(-1)?.push({ records: [...records], changes });
    this.#rowsInLast += changes.length;
    this.commits.grow(
      changes.reduce((sum, { values }) => sum + ROW_BYTES + this.#scale.weigh(values), 0),
    );
  }

  prepare(): Staged | undefined {
    if (!this.hasWork) return undefined;
    this.#isUnconfirmed = true;
    return new CommitRows(this.database, this.writer, this.#parts.splice(0), this.context);
  }

  committed(): undefined {
    this.#isUnconfirmed = false;
  }

  rollBack(): undefined {
    this.#parts = [];
    this.#isUnconfirmed = false;
  }

  /** The sink completes only when its rows are in the table. */
  async close(isComplete: boolean): Promise<void> {
    if (isComplete && (this.hasWork || this.#isUnconfirmed)) await this.commits.settle();
    this.#leave();
  }
}

/**
 * The rows of one commit. Bad ones are found by halving, under savepoints. That transaction is then
 * given up, since `onError` may need its connection or its lock.
 */
class CommitRows implements Staged {
  readonly #refused: { readonly record: unknown; readonly error: unknown }[] = [];
  #hasHalved = false;
  /** A constraint has failed at the end of the transaction, so it is checked after each part. */
  #checksDeferred = false;

  constructor(
    private readonly database: Database,
    private readonly writer: Pick<RowWriter<never>, 'apply'>,
    private readonly parts: Part[],
    private readonly context: SinkContext,
  ) {}

  readonly write: SqlWrite = async (own, signal) => {
    const { parts, database } = this;
    const trx = withPluginsOf(database.db, own);
    const check = this.#checksDeferred ? await database.dialect.deferredCheck?.(trx) : undefined;
    const savepoints = new Savepoints(trx, check);
    for (let at = 0; at < parts.length && !(this.#refused[0] && this.context.failsAtFirst);) {
      const part = parts[at] as Part;
      try {
        const changes = part.flatMap((rows) => rows.changes);
        await this.writer.apply(changes, signal, savepoints.atomically);
        at++;
      } catch (error) {
        if (!database.dialect.errors.blamesRow(error)) throw error;
        const halves = halvesOf(part);
        parts.splice(at, 1, ...halves);
        if (halves.length === 0) this.#refused.push({ record: part[0]?.records[0], error });
        this.#hasHalved = savepoints.areLost;
        if (savepoints.areLost) throw error;
      }
    }
    if (this.#refused[0]) throw new RefusedRows();
  };

  readonly mend = async (error: unknown): Promise<boolean> => {
    const refused = this.#refused.splice(0);
    for (const one of refused) await this.context.reject(one.record, one.error);
    if (refused.length > 0 || this.#hasHalved) {
      this.#hasHalved = false;
      return true;
    }
    const { errors, deferredCheck } = this.database.dialect;
    if (this.#checksDeferred || !deferredCheck || !errors.blamesRow(error)) return false;
    return (this.#checksDeferred = true);
  };
}

class RefusedRows extends Error {}

/** Batches stay whole for as long as they can, since a row may need a later one of its batch. */
function halvesOf(part: Part): Part[] {
  const halve = <T>(list: readonly T[]): T[][] => {
    const middle = Math.ceil(list.length / 2);
    return [list.slice(0, middle), list.slice(middle)];
  };
  if (part.length > 1) return halve(part);
  const { records, changes } = part[0] as Rows;
  if (records.length === 1) return [];
  const halves = halve(changes);
  return halve(records).map((half, at) => [{ records: half, changes: halves[at] ?? [] }]);
}

class Savepoints {
  #loss: { readonly error: unknown } | undefined;

  constructor(
    private readonly trx: AnyKysely,
    private readonly check: (() => Promise<void>) | undefined,
  ) {}

  /** The error has ended the whole transaction, as SQLite's `on conflict rollback` does. */
  get areLost(): boolean {
    return this.#loss !== undefined;
  }

  readonly atomically: Atomically = async (work) => {
    if (this.#loss) throw this.#loss.error;
    await this.#send('savepoint');
    try {
      await work(this.trx);
      await this.check?.();
    } catch (error) {
      await this.#send('rollback to savepoint')
        .then(() => this.#send('release savepoint'))
        .catch(() => (this.#loss = { error }));
      throw error;
    }
    await this.#send('release savepoint');
  };

  #send(command: string): Promise<unknown> {
    return sql.raw(`${command} sluice_rows`).execute(this.trx.withoutPlugins());
  }
}
