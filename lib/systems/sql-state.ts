import { settingsOf } from '../base/description.js';
import { checkArgument } from '../base/options.js';
import { stateStore } from '../strategies/commits/attach.js';
import { stateNameRule, ttlRule, type StateStore } from '../strategies/stores/store.js';
import { writableOf } from './databases.js';
import { stateOptions, type KyselyInstance, type SqlStateOptions } from './sql/options.js';
import { SqlBackend } from './sql/state/backend.js';

/** A store called `name` in SQL tables, for `start` or a stage. The caller keeps owning `db`. */
export function sqlState<S>(
  db: KyselyInstance,
  name: string,
  options: SqlStateOptions = {},
): StateStore<S> {
  checkArgument('sqlState', 'name', name, stateNameRule);
  const { table, ttlMs } = settingsOf('sqlState', options, { ...stateOptions, ttlMs: ttlRule });
  return stateStore({
    backend: new SqlBackend(writableOf('sqlState', db, table), db),
    name,
    table,
    ttlMs,
  });
}
