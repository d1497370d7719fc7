import { sql, type IsolationLevel, type Kysely } from 'kysely';
import { OptionError, TimeoutError } from '../../../base/errors.js';
import { LONGEST_DELAY_MS } from '../../../base/options.js';
import type { AnyDatabase } from '../../../systems/sql/dialect.js';
import { DatabaseError } from '../../../systems/sql/errors.js';
import { isTransientOrLate, systemOf } from '../../../systems/databases.js';
import { transact } from '../../../systems/sql/transact.js';
import { migrate, readMeta } from './migrate.js';
import type { Session, Sql } from './session.js';
import type { MetaRow } from './tables.js';

type Work<Result> = (session: Session) => Promise<Result>;

/** A statement may wait for a frozen holder of the lock, and then be slow itself. */
const SILENCE_IN_PATIENCES = 4;

/** Whether trying again may help. That includes a wait for the caller's own use of the instance. */
export const isOutage = (error: unknown): boolean =>
  isTransientOrLate(error) ||
  (error instanceof DatabaseError &&
    /^(The database is locked|No database connection came free)/.test(error.message));

/** Transactions on the workflow tables. */
export class Store {
  readonly system: Session['system'];
  readonly #db: AnyDatabase;
  readonly #schema: string | undefined;
  readonly #patienceMs: number;
  readonly #underWay = new Set<AbortController>();

  /** PostgreSQL ends a transaction whose client has been silent for `patienceMs`. */
  constructor(db: AnyDatabase, patienceMs: number) {
    const system = systemOf(db, 'createWorkflowService');
    if (system === 'mysql') throw refusal('one on MySQL');
    this.#schema = schemaOf(db);
    if (system === 'sqlite' && this.#schema !== undefined) throw refusal('SQLite with a schema');
    this.system = system;
    this.#db = db.withoutPlugins();
    this.#patienceMs = Math.ceil(patienceMs);
  }

  migrate(): Promise<MetaRow> {
    return this.#transact(migrate, 'read committed');
  }

  /** `work` sees one moment of the database. */
  read<Result>(work: Work<Result>): Promise<Result> {
    if (this.system === 'postgres') return this.#transact(work, 'repeatable read');
    const snapshot = this.#db.transaction().setAccessMode('read only');
    return snapshot.execute((trx) => work(this.#sessionOn(trx)));
  }

  /** Writers take turns, over all services. */
  write<Result>(work: (session: Session, meta: MetaRow) => Promise<Result>): Promise<Result> {
    const lock = this.system === 'postgres' ? sql`for update` : sql``;
    const locked: Work<Result> = async (session) => work(session, await readMeta(session, lock));
    return this.#transact(locked, 'read committed');
  }

  /** Rolls back what is under way. */
  abort(reason: Error): void {
    for (const controller of this.#underWay) controller.abort(reason);
  }

  async #transact<Result>(work: Work<Result>, isolation: IsolationLevel): Promise<Result> {
    const isPostgres = this.system === 'postgres';
    const controller = new AbortController();
    const silenceMs = Math.min(SILENCE_IN_PATIENCES * this.#patienceMs, LONGEST_DELAY_MS);
    const hangUp = (): void => {
      controller.abort(new TimeoutError(`The database gave no answer in ${silenceMs} ms.`));
    };
    const watchdog = isPostgres ? setTimeout(hangUp, silenceMs) : undefined;
    let result!: Result;
    const inside = async (trx: AnyDatabase): Promise<void> => {
      const session = this.#sessionOn(trx, watchdog);
      if (isPostgres) await session.run(this.#settings());
      result = await work(session);
    };
    this.#underWay.add(controller);
    try {
      await transact(this.#db, controller.signal, inside, isPostgres ? isolation : undefined);
      return result;
    } finally {
      clearTimeout(watchdog);
      this.#underWay.delete(controller);
    }
  }

  #sessionOn(trx: AnyDatabase, watchdog?: NodeJS.Timeout): Session {
    return {
      system: this.system,
      async run<Row>(statement: Sql) {
        watchdog?.refresh();
        return (await statement.execute(trx)).rows as Row[];
      },
    };
  }

  #settings(): Sql {
    const path =
      this.#schema === undefined
        ? sql``
        : sql`, set_config('search_path', quote_ident(${this.#schema}), true)`;
    const patience = String(this.#patienceMs);
    return sql`select set_config('idle_in_transaction_session_timeout', ${patience}, true),
      set_config('lock_timeout', ${patience}, true) ${path}`;
  }
}

function refusal(got: string): OptionError {
  return new OptionError(
    'createWorkflowService: database takes a path, or a Kysely instance on SQLite or PostgreSQL, ' +
      `but got ${got}.`,
  );
}

/** Of all that plugins do, only `withSchema` is followed. */
function schemaOf(db: Kysely<Record<string, Record<string, unknown>>>): string | undefined {
  const { query } = db.insertInto('sluice_workflow_meta').defaultValues().compile();
  return query.kind === 'InsertQueryNode' ? query.into?.table.schema?.name : undefined;
}
