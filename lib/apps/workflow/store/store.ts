import type { IsolationLevel } from 'kysely';
import { after, type Timer } from '../../../base/clock.js';
import { OptionError, TimeoutError } from '../../../base/errors.js';
import { LONGEST_DELAY_MS } from '../../../base/options.js';
import { databaseOf } from '../../../systems/databases.js';
import type { AnyKysely, Database } from '../../../systems/sql/dialect.js';
import { InUseError } from '../../../systems/sql/errors.js';
import type { KyselyInstance } from '../../../systems/sql/options.js';
import { transact } from '../../../systems/sql/transact.js';
import { STORE_DIALECTS, type StoreDialect } from './dialects.js';
import { migrate, readMeta } from './migrate.js';
import type { Sql, StoreSession } from './session.js';
import type { MetaRow } from './tables.js';

type Work<Result> = (session: StoreSession) => Promise<Result>;

/** A statement may wait for a frozen holder of the lock, and then be slow itself. */
const SILENCE_IN_PATIENCES = 4;

/** Whether an error is transient. That includes a wait for the caller's own use of the instance. */
export const isOutage = (error: unknown): boolean =>
  error instanceof InUseError ||
  [...STORE_DIALECTS.keys()].some(({ errors }) => errors.isTransientOrLate(error));

/** Transactions on the workflow tables. */
export class WorkflowStore {
  readonly #database: Database;
  readonly #dialect: StoreDialect;
  readonly #setUp: Sql | undefined;
  readonly #silenceMs: number;
  readonly #underWay = new Set<AbortController>();

  /** PostgreSQL ends a transaction whose client has been silent for `patienceMs`. */
  constructor(given: KyselyInstance, patienceMs: number) {
    const { db, dialect } = databaseOf('createWorkflowService', given);
    const schema = schemaOf(db);
    this.#database = { db: db.withoutPlugins(), dialect };
    this.#dialect = STORE_DIALECTS.get(dialect) ?? refuse('one on MySQL');
    this.#setUp = this.#dialect.setUp?.(String(Math.ceil(patienceMs)), schema);
    if (!this.#setUp && schema !== undefined) refuse('SQLite with a schema');
    this.#silenceMs = Math.min(SILENCE_IN_PATIENCES * Math.ceil(patienceMs), LONGEST_DELAY_MS);
  }

  migrate(): Promise<MetaRow> {
    return this.#transact(migrate, 'read committed');
  }

  /** `work` sees one moment of the database. */
  read<Result>(work: Work<Result>): Promise<Result> {
    if (!this.#dialect.isLocal) return this.#transact(work, 'repeatable read');
    const plain = this.#database.db.transaction();
    // Before Kysely 0.28, a reader too has to take the write lock.
    const snapshot = Reflect.has(plain, 'setAccessMode') ? plain.setAccessMode('read only') : plain;
    return snapshot.execute((trx) => work(this.#sessionOn(trx)));
  }

  /** Writers take turns, over all services. */
  write<Result>(work: (session: StoreSession, meta: MetaRow) => Promise<Result>): Promise<Result> {
    const { lockRow } = this.#dialect;
    const locked: Work<Result> = async (session) => work(session, await readMeta(session, lockRow));
    return this.#transact(locked, 'read committed');
  }

  /** Rolls back what is under way. */
  abort(reason: Error): void {
    for (const controller of this.#underWay) controller.abort(reason);
  }

  async #transact<Result>(work: Work<Result>, isolation: IsolationLevel): Promise<Result> {
    const controller = new AbortController();
    const hangUp = (): void => {
      controller.abort(new TimeoutError(`The database gave no answer in ${this.#silenceMs} ms.`));
    };
    let watchdog: Timer | undefined;
    const watchAnew = (): void => {
      if (this.#dialect.isLocal || !this.#underWay.has(controller)) return;
      watchdog?.unsubscribe();
      watchdog = after(this.#silenceMs, hangUp);
    };
    const inside = async (trx: AnyKysely): Promise<Result> => {
      const session = this.#sessionOn(trx, watchAnew);
      if (this.#setUp) await session.run(this.#setUp);
      return work(session);
    };
    this.#underWay.add(controller);
    watchAnew();
    try {
      return await transact(this.#database, controller.signal, inside, isolation);
    } finally {
      watchdog?.unsubscribe();
      this.#underWay.delete(controller);
    }
  }

  #sessionOn(trx: AnyKysely, beforeEach?: () => void): StoreSession {
    return {
      dialect: this.#dialect,
      async run<Row>(statement: Sql) {
        beforeEach?.();
        return (await statement.execute(trx)).rows as Row[];
      },
    };
  }
}

function refuse(got: string): never {
  throw new OptionError(
    'createWorkflowService: database takes a path, or a Kysely instance on SQLite or PostgreSQL, ' +
      `but got ${got}.`,
  );
}

/** Of all that plugins do, only `withSchema` is followed. */
function schemaOf(db: AnyKysely): string | undefined {
  const { query } = db.insertInto('sluice_workflow_meta').defaultValues().compile();
  return query.kind === 'InsertQueryNode' ? query.into?.table.schema?.name : undefined;
}
