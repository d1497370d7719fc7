import type { CompiledQuery } from 'kysely';
import { every, type Timer } from '../../../base/clock.js';
import { withDeadline } from '../../../base/deadline.js';
import { MOST_BYTES, Scale } from '../../../base/size.js';
import type { SourceContext } from '../../../io/connector/source.js';
import { HeldConnection, type Deadlines } from '../connection.js';
import type { Database } from '../dialect.js';
import { DatabaseError } from '../errors.js';
import { withConnection } from '../kysely-internals.js';
import type { SqlQuery } from '../options.js';
import { hasSink } from '../writing/pool-users.js';
import { throughPlugins } from './plugins.js';
import type { PositionAfter } from './resuming.js';
import type { Portal, ValueForm } from '../portal.js';

interface CursorSetup extends Database, Deadlines {
  readonly form: ValueForm;
  readonly declare: SourceContext['declare'];
  readonly fetchSize: number;
  readonly maxHoldMs: number | null;
}

export interface RowDelivery<Row> {
  readonly records: readonly Row[];
  readonly ack?: (() => Promise<void>) | undefined;
  /** Its first `count` rows are finished. */
  readonly ackFirst?: ((count: number) => Promise<void>) | undefined;
  readonly positionAfter?: PositionAfter | undefined;
}

/** What one subscription reads with. */
export interface ReadContext<Row>
  extends CursorSetup, Pick<SourceContext, 'name' | 'log' | 'wanted'> {
  readonly query: SqlQuery<Row>;
  readonly retrying: <R>(action: () => PromiseLike<R>) => Promise<R>;
  /** The run has a store, in which no row may count twice. */
  readonly countsOnce: boolean;
  /** If that store keeps positions, gives the one of the read with this id, or else of the query. */
  readonly resume: ((id?: string) => Promise<string | undefined>) | undefined;
  /** It has one cursor at a time, and closes the last when it ends. */
  readonly openCursor: (query: CompiledQuery<Row>, firstSize: number) => SqlCursor<Row>;
}

const GROWTH = 8;

/** One pass over a query's result. It has a connection from its first page until its last. */
export class SqlCursor<Row> {
  #open: { readonly held: HeldConnection; readonly portal: Portal<Row> } | undefined;
  #opening: Promise<void> | undefined;
  #holdTimer: Timer | undefined;
  #isAskingPool = false;
  readonly #scale = new Scale();
  isDone = false;

  constructor(
    private readonly setup: CursorSetup,
    private readonly query: CompiledQuery<Row>,
    /** Of the next fetch. It grows while the rows are small. */
    private size: number,
  ) {}

  get isStream(): boolean {
    return this.#open?.portal.isStream === true;
  }

  /** The next page. The cursor has closed itself when this gives the last one, or fails. */
  async next(mostRows: number, mostBytes = MOST_BYTES): Promise<Row[]> {
    this.#holdTimer?.unsubscribe();
    try {
      const { held, portal } = this.#open ?? (await this.#start());
      const rows = await held.wait(() => this.#gather(portal, mostRows, mostBytes));
      const page = await throughPlugins(this.setup.db, this.query, rows, portal.columns?.() ?? []);
      this.setup.declare(page.columns.flatMap(({ name, type }) => (type ? [[name, type]] : [])));
      if (this.isDone) await this.close();
      else this.#watchHold(held);
      return page.rows;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Refuses, before any row has left, to hold the one connection that a sink needs too. */
  async checkSpareConnection(): Promise<void> {
    const { db, maxHoldMs, signal } = this.setup;
    if (this.isDone || maxHoldMs === null || !hasSink(db)) return;
    // A failure to connect is for the sink to ride out.
    const take = () => withConnection(db, () => Promise.resolve()).catch(() => undefined);
    await withDeadline(take, { timeoutMs: maxHoldMs / 4, late: noSpare, signals: [signal] });
  }

  async close(): Promise<void> {
    this.#holdTimer?.unsubscribe();
    await this.#open?.held.release(async () => {
      if (this.#opening) await Promise.allSettled([this.#opening]).then(this.#open?.portal.close);
    });
  }

  async #gather(portal: Portal<Row>, mostRows: number, mostBytes: number): Promise<Row[]> {
    const page: Row[] = [];
    for (let bytes = 0; !this.isDone && page.length < mostRows && bytes < mostBytes;) {
      const size = Math.min(this.size, this.setup.fetchSize, mostRows - page.length);
      const { rows, isLast } = await portal.fetch(size);
      const before = bytes;
      for (const row of rows) {
        page.push(row);
        bytes += this.#scale.weigh(row);
      }
      const fitting = Math.floor((MOST_BYTES * rows.length) / (bytes - before));
      this.size = Math.min(GROWTH * this.size, fitting || 1);
      this.isDone = isLast;
    }
    return page;
  }

  async #start() {
    const { db, dialect, form } = this.setup;
    const held = await HeldConnection.take(this.setup, this.setup);
    const { connection, send, fail } = held;
    const reading = { query: this.query, form, isTransaction: db.isTransaction };
    const portal = dialect.reading.portalFor({ connection, send, fail, ...reading });
    this.#open = { held, portal };
    await held.wait(() => (this.#opening = portal.open()));
    return this.#open;
  }

  /** A pipeline that stands still while the pool has nothing to give may be waiting for this one. */
  #watchHold(held: HeldConnection): void {
    const { maxHoldMs, signal } = this.setup;
    if (maxHoldMs === null || signal?.aborted) return;
    let hasAsked = false;
    this.#holdTimer = every(maxHoldMs / 2, () => {
      if (hasAsked && this.#isAskingPool) {
        held.fail(heldTooLong(maxHoldMs));
        void this.close();
      } else {
        hasAsked = true;
        this.#askPool();
      }
    });
  }

  #askPool(): void {
    if (this.#isAskingPool) return;
    this.#isAskingPool = true;
    const answered = (): void => {
      this.#isAskingPool = false;
    };
    withConnection(this.setup.db, () => Promise.resolve()).then(answered, answered);
  }
}

const noSpare = (): DatabaseError =>
  new DatabaseError(
    'readSql needs a connection for as long as it reads, and the pool has no other for toSql. ' +
      'Nothing was read. Give them a larger pool or a Kysely instance each, or read with incremental.',
  );

function heldTooLong(maxHoldMs: number): DatabaseError {
  return new DatabaseError(
    `readSql held the last free connection for ${maxHoldMs} ms while the pipeline stood still. ` +
      'If the pipeline queries the same database, give it a larger pool or another Kysely ' +
      'instance. If it does not, set maxHoldMs to null.',
  );
}
