import { sql, type QueryExecutorProvider } from 'kysely';
import { checkArgument, checkOptions, text, type Rule } from '../lib/base/options.js';
import { readOrCreate } from '../lib/systems/sql/writing/own-table.js';
import { ask } from '../lib/systems/sql/connection.js';
import { checkDatabase } from '../lib/systems/sql/reading/query.js';
import { systemOf } from '../lib/systems/databases.js';

/** Keeps one checkpoint, which is a line of JSON. Calls never overlap. */
export interface CheckpointStore {
  /** Gives what was saved last, or nothing at first. */
  readonly load: () => PromiseLike<string | null | undefined> | string | null | undefined;
  readonly save: (checkpoint: string) => unknown;
}

export interface CheckpointTableOptions {
  /** `'rx_sluice_checkpoints'` by default. It is created if it is missing. */
  readonly table?: string;
}

export const checkpointNameRule: Rule = {
  takes: 'a name of 1 to 255 bytes',
  accepts: (value) => text.accepts(value) && Buffer.byteLength(value as string) <= 255,
};

const DEADLINES = { timeoutMs: 30_000, closeTimeoutMs: 2000 };

/** Keeps the checkpoint called `name` as one row of a table. */
export function checkpointTable(
  db: QueryExecutorProvider,
  name: string,
  options: CheckpointTableOptions = {},
): CheckpointStore {
  checkDatabase<Record<string, { name: string; checkpoint: string }>>('checkpointTable', db);
  checkArgument('checkpointTable', 'name', name, checkpointNameRule);
  checkOptions('checkpointTable', options, { table: text });
  const { table = 'rx_sluice_checkpoints' } = options;
  const isMysql = systemOf(db, 'checkpointTable') === 'mysql';
  const select = db.selectFrom(table).select('checkpoint').where('name', '=', name);
  const read = async () => (await ask(db, select.compile(), DEADLINES))[0]?.checkpoint;
  const create = db.schema
    .createTable(table)
    .ifNotExists()
    // As text, MySQL would take names that differ in case for the same.
    .addColumn('name', isMysql ? sql`varbinary(255)` : 'text', (column) => column.primaryKey())
    .addColumn('checkpoint', isMysql ? sql`text character set utf8mb4` : 'text');

  return {
    load: () => readOrCreate(table, read, () => ask(db, create.compile(), DEADLINES)),
    async save(checkpoint) {
      const insert = db.insertInto(table).values({ name, checkpoint });
      const upsert = isMysql
        ? insert.onDuplicateKeyUpdate({ checkpoint })
        : insert.onConflict((conflict) => conflict.column('name').doUpdateSet({ checkpoint }));
      await ask(db, upsert.compile(), DEADLINES);
    },
  };
}
