import type { CompiledQuery } from 'kysely';
import { DatabaseError } from '../errors.js';
import { systemOf } from '../../databases.js';
import { Lease, type Deadlines } from '../connection.js';
import { portals, type Portal } from './portals.js';
import type { Database } from './query.js';

export interface CursorSettings extends Deadlines {
  readonly fetchSize: number;
  readonly maxHoldMs: number | null;
}

/** One pass over a query's result. It has a connection from its first page until its last. */
export class Cursor<Row> {
  readonly #db: Database;
  readonly #query: CompiledQuery<Row>;
  readonly #settings: CursorSettings;
  #open: { readonly lease: Lease; readonly portal: Portal<Row> } | undefined;
  #holdTimer: NodeJS.Timeout | undefined;
  #isAskingPool = false;
  isDone = false;

  constructor(db: Database, query: CompiledQuery<Row>, settings: CursorSettings) {
    this.#db = db;
    this.#query = query;
    this.#settings = settings;
  }

  /** The next page. The cursor has closed itself when this gives the last one, or fails. */
  async next(): Promise<Row[]> {
    clearInterval(this.#holdTimer);
    try {
      const { lease, portal } = this.#open ?? (await this.#start());
      const rows = await lease.wait(portal.fetch);
      this.isDone = rows.length < this.#settings.fetchSize;
      const page = await this.#throughPlugins(rows);
      if (this.isDone) await this.close();
      else this.#watchHold(lease);
      return page;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#holdTimer);
    await this.#open?.lease.release(this.#open.portal.close);
  }

  async #start(): Promise<{ lease: Lease; portal: Portal<Row> }> {
    const lease = await Lease.take(this.#db, this.#settings);
    const { fetchSize } = this.#settings;
    const { isTransaction } = this.#db;
    const openPortal = portals[systemOf(this.#db)];
    const portal = openPortal({ lease, query: this.#query, fetchSize, isTransaction });
    this.#open = { lease, portal };
    if (portal.open) await lease.wait(portal.open);
    return this.#open;
  }

  async #throughPlugins(rows: Row[]): Promise<Row[]> {
    let result = { rows: rows as Record<string, unknown>[] };
    for (const plugin of this.#db.getExecutor().plugins) {
      result = await plugin.transformResult({ result, queryId: this.#query.queryId });
    }
    return result.rows as Row[];
  }

  /** A pipeline that stands still while the pool has nothing to give may be waiting for this one. */
  #watchHold(lease: Lease): void {
    const { maxHoldMs, signal } = this.#settings;
    if (maxHoldMs === null || signal?.aborted) return;
    let hasAsked = false;
    this.#holdTimer = setInterval(() => {
      if (hasAsked && this.#isAskingPool) {
        lease.fail(heldTooLong(maxHoldMs));
        void this.close();
      } else {
        hasAsked = true;
        this.#askPool();
      }
    }, maxHoldMs / 2);
  }

  #askPool(): void {
    if (this.#isAskingPool) return;
    this.#isAskingPool = true;
    const answered = (): void => {
      this.#isAskingPool = false;
    };
    const executor = this.#db.getExecutor();
    executor.provideConnection(() => Promise.resolve()).then(answered, answered);
  }
}

function heldTooLong(maxHoldMs: number): DatabaseError {
  return new DatabaseError(
    `readSql held the last free connection for ${maxHoldMs} ms while the pipeline stood still. ` +
      'If the pipeline queries the same database, give it a larger pool or another Kysely ' +
      'instance. If it does not, set maxHoldMs to null.',
  );
}
