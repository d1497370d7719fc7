import { sql } from 'kysely';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument } from '../lib/base/options.js';
import { databaseOf } from '../lib/systems/databases.js';
import { ask } from '../lib/systems/sql/connection.js';
import {
  checkpointNameRule,
  checkpointOptions,
  type CheckpointStore,
  type CheckpointTableOptions,
  type KyselyInstance,
} from '../lib/systems/sql/options.js';
import { targetOf } from '../lib/systems/sql/target.js';
import { readOrCreate } from '../lib/systems/sql/writing/own-table.js';

const DEADLINES = { timeoutMs: 30_000, closeTimeoutMs: 2000 };

/** Keeps the checkpoint called `name` as one row of a table. */
export function checkpointTable(
  db: KyselyInstance,
  name: string,
  options: CheckpointTableOptions = {},
): CheckpointStore {
  const database = databaseOf('checkpointTable', db);
  checkArgument('checkpointTable', 'name', name, checkpointNameRule);
  const { table } = settingsOf('checkpointTable', options, checkpointOptions);
  const target = targetOf(database, table, { upsertOn: ['name'] });
  const { tables, upsert } = target.dialect;
  const select = target.db.selectFrom(table).select('checkpoint').where('name', '=', name);
  const read = async () =>
    (await ask(target, select, DEADLINES))[0]?.checkpoint as string | undefined;
  const create = target.db.schema
    .createTable(table)
    .ifNotExists()
    .addColumn('name', sql.raw(tables.exactName), (column) => column.primaryKey())
    .addColumn('checkpoint', sql.raw(tables.longText));

  return {
    load: () => readOrCreate(target, read, () => ask(target, create, DEADLINES)),
    async save(checkpoint) {
      const insert = target.db.insertInto(table).values({ name, checkpoint });
      await ask(target, upsert(insert, target, ['checkpoint']), DEADLINES);
    },
  };
}
