import { sql, type Kysely } from 'kysely';
import { wallTime } from '../base/clock.js';
import { withDeadline } from '../base/deadline.js';
import { TimeoutError } from '../base/errors.js';
import { checkArgument, checkOptions, text } from '../base/options.js';
import { coalesce } from '../strategies/state/coalesce.js';
import { LONGEST_KEY } from '../strategies/state/format.js';
import {
  everySoOften,
  LONGEST_NAME,
  stateNameRule,
  ttlRule,
  type ExpiringStateOptions,
  type StateStore,
  type Stored,
} from '../strategies/state/store.js';
import { checkDestination } from './sql/arguments.js';
import type { AnyDatabase } from './sql/dialect.js';
import { namesOf } from './sql/target.js';
import { openOwnTable } from './sql/writing/own-table.js';
import type { RowGroup } from './sql/rows.js';
import { dialects, Store } from './sql/writing/batch-writer.js';
import { isTransientOrLate, systemOf } from './databases.js';
import { transact } from './sql/transact.js';

export interface SqlStateOptions extends ExpiringStateOptions {
  /** `'rx_sluice_state'` by default. It is created if it is missing. */
  readonly table?: string;
}

const FORMAT = 1;
const COLUMNS = ['version', 'name', 'key', 'state', 'expires'];
const NEVER = Number.MAX_SAFE_INTEGER;
const KEYS_IN_A_QUERY = 500;
/** A connection that is silent for this long is given up. */
const SILENCE_MS = 60_000;

/** A load, or with `state` a save. */
interface Request {
  readonly key: string;
  readonly state?: Stored;
}

/** Keeps the state called `name` in a table, one row for each key. The caller keeps owning `db`. */
export function sqlState<S>(
  db: Pick<Kysely<never>, 'isTransaction' | 'destroy'>,
  name: string,
  options: SqlStateOptions = {},
): StateStore<S> {
  checkArgument('sqlState', 'name', name, stateNameRule);
  checkOptions('sqlState', options, { table: text, ttlMs: ttlRule });
  const { table = 'rx_sluice_state', ttlMs } = options;
  const rows = new StateTable(checkDestination('sqlState', db, table), table, name, ttlMs);
  // One line for all subscriptions, so that a late save cannot pass the load of the next.
  const ask = coalesce((requests: readonly Request[]) => rows.serve(requests));
  return {
    open: () => ({
      expires: ttlMs !== undefined,
      isTransient: isTransientOrLate,
      load: async (key) => (await ask({ key })).get(key),
      save: (key, state) => ask({ key, state }),
    }),
  };
}

class StateTable {
  readonly #store: Store;
  readonly #isSweepDue: () => boolean;
  #isOpen = false;

  constructor(
    private readonly db: AnyDatabase,
    private readonly table: string,
    private readonly name: string,
    private readonly ttlMs: number | undefined,
  ) {
    const dialect = dialects[systemOf(db, 'sqlState')];
    this.#store = new Store({ db, table, upsertOn: ['name', 'key'] }, dialect);
    this.#isSweepDue = everySoOften(ttlMs);
  }

  serve(requests: readonly Request[]): Promise<Map<string, string>> {
    return withDeadline((signal) => this.#serve(requests, signal), {
      timeoutMs: SILENCE_MS,
      late: () => new TimeoutError(`sqlState: the database gave no answer in ${SILENCE_MS} ms.`),
    });
  }

  async #serve(requests: readonly Request[], signal: AbortSignal): Promise<Map<string, string>> {
    if (!this.#isOpen) await this.#open(signal);
    const saves = requests.filter((request) => 'state' in request);
    await this.#store.apply(saves.map(this.#changeFor), signal);

    const keys = requests.filter((request) => !('state' in request)).map(({ key }) => key);
    const states = new Map<string, string>();
    if (keys.length > 0) await transact(this.db, signal, (trx) => this.#load(trx, keys, states));
    return states;
  }

  readonly #changeFor = ({ key, state }: Request): RowGroup => {
    const { name, ttlMs } = this;
    if (state === undefined)
      return { columns: ['name', 'key'], values: [name, key], isDelete: true };
    const expires = ttlMs === undefined ? NEVER : wallTime() + ttlMs;
    return { columns: COLUMNS, values: [FORMAT, name, key, state, expires] };
  };

  async #load(trx: AnyDatabase, keys: string[], states: Map<string, string>): Promise<void> {
    const { table, name } = this;
    if (this.#isSweepDue()) {
      await trx
        .deleteFrom(table)
        .where('name', '=', name)
        .where('expires', '<=', wallTime())
        .execute();
    }
    for (let start = 0; start < keys.length; start += KEYS_IN_A_QUERY) {
      const rows = await trx
        .selectFrom(table)
        .select(['key', 'state'])
        .where('name', '=', name)
        .where('key', 'in', keys.slice(start, start + KEYS_IN_A_QUERY))
        .where('expires', '>', wallTime())
        .execute();
      for (const { key, state } of rows) states.set(String(key), String(state));
    }
  }

  async #open(signal: AbortSignal): Promise<void> {
    const system = systemOf(this.db);
    const names = namesOf({ db: this.db, table: this.table }, COLUMNS);
    // By default MySQL would take keys that differ in case for the same.
    const exact = (length: number): string =>
      system === 'mysql' ? `varchar(${length}) character set utf8mb4 collate utf8mb4_bin` : 'text';
    const types = ['integer', exact(LONGEST_NAME), exact(LONGEST_KEY), dialects[system].longText];
    const ids = names.columns.map((column) => sql.id(column));
    const columns = ids.map((id, at) => sql`${id} ${sql.raw(types[at] ?? 'bigint')} not null`);
    const statement = sql`create table ${names.table}
      (${sql.join(columns)}, primary key (${sql.join(ids.slice(1, 3))}))`;
    const create = (bare: AnyDatabase): Promise<unknown> => statement.execute(bare);
    await openOwnTable(this.db, { names, format: FORMAT, create }, signal);
    this.#isOpen = true;
  }
}
