import { randomUUID } from 'node:crypto';
import { sql, type RawBuilder } from 'kysely';
import { checkpointTable, forOneRun } from '../../../../../sources/sql-checkpoints.js';
import { readSqlAs } from '../../../../../sources/sql.js';
import { describe } from '../../../../base/options.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { Database } from '../../../../systems/sql/dialect.js';
import {
  CHECKPOINT_TABLE,
  incrementalOptions,
  readOptions,
  type CheckpointStore,
} from '../../../../systems/sql/options.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { messageIds } from '../shared/message-ids.js';
import { planConnection } from './database.js';
import { pairsOf, type ReadOptions } from './options.js';
import { columnNamed, columnsOf, existingColumns, tableIn } from './table.js';

export function planRead(options: ReadOptions, context: BlockContext): SourcePlan {
  const { incremental } = options;
  const connect = planConnection(options.connection, context);
  const isPreview = context.purpose === 'preview';
  let database: Database;
  let query: RawBuilder<JobRecord>;
  let rising: string;

  async function open(): Promise<void> {
    database = await connect();
    const table = tableIn(database, options.table, options.schema);
    const columns = await existingColumns(table, context);
    const chosen = pairsOf(options.columns).map(([field, name], at) => ({
      field,
      column: columnNamed(name, columns, context, ['columns', at]),
    }));
    const list = chosen.map(({ field, column }) => sql`${sql.id(column)} as ${sql.id(field)}`);
    query = sql`select ${list.length > 0 ? sql.join(list) : sql`*`} from ${table.names.id}`;
    if (!incremental) return;
    const path = ['incremental', 'column'];
    const name = columnNamed(incremental.column, columns, context, path);
    rising =
      (list.length > 0 ? chosen.find(({ column }) => column === name)?.field : name) ??
      context.refuse(path, `${describe(name)} must be among the columns.`);
  }

  function checkpointOf(isLosingAll?: () => boolean): CheckpointStore {
    const { checkpoint: name = `${context.job.name}:${options.table}` } = incremental ?? {};
    const store = forOneRun(checkpointTable(database.db, name));
    if (!isPreview) {
      return { ...store, save: (position) => (isLosingAll?.() ? undefined : store.save(position)) };
    }
    // Loading would make the table of checkpoints, and a preview stores nothing.
    const load = async () => (await columnsOf(tableIn(database, CHECKPOINT_TABLE))) && store.load();
    return { load, save: () => undefined };
  }

  return {
    resumes: incremental !== undefined,
    open,
    read: ({ name }, isLosingAll) =>
      readSqlAs('plain', database.db, query, {
        ...fromYaml(readOptions, options),
        name,
        flushMs: incremental?.follow ? options.flush_ms : null,
        incremental: incremental && {
          ...fromYaml(incrementalOptions, incremental),
          column: rising,
          checkpoint: checkpointOf(isLosingAll),
          follow: incremental.follow && !isPreview,
        },
      }).pipe(messageIds(context, randomUUID)),
  };
}
