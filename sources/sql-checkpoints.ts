import { sql } from 'kysely';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, describe } from '../lib/base/options.js';
import { databaseOf } from '../lib/systems/databases.js';
import { ask, holding } from '../lib/systems/sql/connection.js';
import { DatabaseError } from '../lib/systems/sql/errors.js';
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

const guarded = new WeakMap<CheckpointStore, () => CheckpointStore>();

/**
 * For one run. If `store` is a table's, its `save` fails once another run has saved. The first never
 * fails, so the run that started last goes on.
 */
export const forOneRun = (store: CheckpointStore): CheckpointStore =>
  guarded.get(store)?.() ?? store;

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
    (await ask(target, select, DEADLINES))[0]?.checkpoint as string | null | undefined;
  const create = target.db.schema
    .createTable(table)
    .ifNotExists()
    .addColumn('name', sql.raw(tables.exactName), (column) => column.primaryKey())
    .addColumn('checkpoint', sql.raw(tables.longText));

  const load = () => readOrCreate(target, read, () => ask(target, create, DEADLINES));

  async function insert(checkpoint: string, overwritten: readonly string[]): Promise<void> {
    const row = target.db.insertInto(table).values({ name, checkpoint });
    await ask(target, upsert(row, target, overwritten), DEADLINES);
  }
  const save = (checkpoint: string) => insert(checkpoint, ['checkpoint']);

  /** Like every write of a guard, it does nothing if a slow link delivers it after a later one. */
  async function takeOver(checkpoint: string): Promise<void> {
    const before = await read();
    if (typeof before === 'string') await replace(before, checkpoint);
    else await (before === undefined ? insert(checkpoint, []) : save(checkpoint));
  }

  async function replace(before: string, checkpoint: string): Promise<boolean> {
    const update = target.db.updateTable(table).set({ checkpoint }).where('name', '=', name);
    const query = update.where('checkpoint', '=', before).compile();
    const done = await holding(target, (held) => held.connection.executeQuery(query), DEADLINES);
    return done.numAffectedRows !== 0n;
  }

  function guard(): CheckpointStore {
    let saved: string | undefined;
    let tried: string | undefined;
    async function saveAlone(checkpoint: string): Promise<void> {
      // An attempt whose reply was lost may have gone through.
      const isAgain = checkpoint === tried;
      tried = checkpoint;
      if (saved === undefined) await takeOver(checkpoint);
      else if (checkpoint !== saved && !(await replace(saved, checkpoint))) {
        if (!isAgain || (await read()) !== checkpoint) throw takenOver(name);
      }
      saved = checkpoint;
    }
    return { load, save: saveAlone };
  }

  const store = { load, save };
  guarded.set(store, guard);
  return store;
}

const takenOver = (name: string): DatabaseError =>
  new DatabaseError(
    `The checkpoint ${describe(name)} was changed or deleted while this run used it, as by another ` +
      'process. Run one at a time, or give each a checkpoint of its own.',
  );
