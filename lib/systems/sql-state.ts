import { wallTime } from '../base/clock.js';
import { withDeadline } from '../base/deadline.js';
import { settingsOf } from '../base/description.js';
import { TimeoutError } from '../base/errors.js';
import { checkArgument } from '../base/options.js';
import { coalesce } from '../strategies/state/coalesce.js';
import { LONGEST_KEY } from '../strategies/state/format.js';
import {
  everySoOften,
  LONGEST_NAME,
  stateNameRule,
  ttlRule,
  type StateStore,
  type Stored,
} from '../strategies/state/store.js';
import { writableOf } from './databases.js';
import type { AnyKysely, Target } from './sql/dialect.js';
import { stateOptions, type KyselyInstance, type SqlStateOptions } from './sql/options.js';
import { inParts, type RowGroup } from './sql/rows.js';
import { createStatement, targetOf } from './sql/target.js';
import { transact } from './sql/transact.js';
import { BatchWriter } from './sql/writing/batch-writer.js';
import { ownTableOpener } from './sql/writing/own-table.js';

const FORMAT = 1;
const KEY = ['name', 'key'];
const COLUMNS = ['version', ...KEY, 'state', 'expires'];
const NEVER = Number.MAX_SAFE_INTEGER;
const KEYS_IN_A_QUERY = 500;
/** A connection that is silent for this long is given up. */
const SILENCE_MS = 60_000;

/** A load, or with `state` a save. */
interface StateRequest {
  readonly key: string;
  readonly state?: Stored;
}

/** Keeps the state called `name` in a table, one row for each key. The caller keeps owning `db`. */
export function sqlState<S>(
  db: KyselyInstance,
  name: string,
  options: SqlStateOptions = {},
): StateStore<S> {
  checkArgument('sqlState', 'name', name, stateNameRule);
  const { table, ttlMs } = settingsOf('sqlState', options, { ...stateOptions, ttlMs: ttlRule });
  const target = targetOf(writableOf('sqlState', db, table), table, { upsertOn: KEY });
  const serve = stateTable(target, name, ttlMs);
  const late = () => new TimeoutError(`sqlState: the database gave no answer in ${SILENCE_MS} ms.`);
  // One line for all subscriptions, so that a late save cannot pass the load of the next.
  const ask = coalesce((requests: readonly StateRequest[]) =>
    withDeadline((signal) => serve(requests, signal), { timeoutMs: SILENCE_MS, late }),
  );
  return {
    open: () => ({
      expires: ttlMs !== undefined,
      isTransient: target.dialect.errors.isTransientOrLate,
      load: async (key) => (await ask({ key }))?.get(key),
      save: (key, state) => ask({ key, state }),
    }),
  };
}

/** Gives what saves and loads a round of requests, and answers with the states that it loaded. */
function stateTable(target: Target, name: string, ttlMs: number | undefined) {
  const { keyText, longText } = target.dialect.tables;
  const types = ['integer', keyText(LONGEST_NAME), keyText(LONGEST_KEY), longText, 'bigint'];
  const create = createStatement(target, COLUMNS, (_column, at) => `${types[at]} not null`);
  const open = ownTableOpener(target, ['version', FORMAT], (bare) => create.execute(bare));
  const writer = new BatchWriter(target);
  const isSweepDue = everySoOften(ttlMs);

  function changeFor({ key, state }: StateRequest): RowGroup {
    if (state === undefined) return { columns: KEY, values: [name, key], isDelete: true };
    const expires = ttlMs === undefined ? NEVER : wallTime() + ttlMs;
    return { columns: COLUMNS, values: [FORMAT, name, key, state, expires] };
  }

  async function load(trx: AnyKysely, keys: string[]): Promise<Map<string, string>> {
    if (isSweepDue()) {
      const own = trx.deleteFrom(target.table).where('name', '=', name);
      await own.where('expires', '<=', wallTime()).execute();
    }
    const own = trx.selectFrom(target.table).select(['key', 'state']).where('name', '=', name);
    const states = new Map<string, string>();
    for (const part of inParts(keys, KEYS_IN_A_QUERY)) {
      const rows = await own.where('key', 'in', part).where('expires', '>', wallTime()).execute();
      for (const { key, state } of rows) states.set(String(key), String(state));
    }
    return states;
  }

  return async (requests: readonly StateRequest[], signal: AbortSignal) => {
    await open(signal);
    await writer.apply(requests.filter((request) => 'state' in request).map(changeFor), signal);
    const keys = requests.filter((request) => !('state' in request)).map(({ key }) => key);
    return keys.length > 0 ? transact(target, signal, (trx) => load(trx, keys)) : undefined;
  };
}
