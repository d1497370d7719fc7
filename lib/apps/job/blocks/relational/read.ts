import { randomUUID } from 'node:crypto';
import { sql, type RawBuilder } from 'kysely';
import { checkpointTable } from '../../../../../sources/sql-checkpoints.js';
import { readSql } from '../../../../../sources/sql.js';
import { describe } from '../../../../base/options.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { messageIds } from '../shared/message-ids.js';
import { databaseOf } from './database.js';
import { pairsOf, type ReadOptions } from './options.js';
import { columnNamed, NamedTable } from './table.js';

export function planRead(options: ReadOptions, context: BlockContext): SourcePlan {
  const { incremental, fetch_size: fetchSize, batch_size: batchSize } = options;
  const connect = databaseOf(options.connection, context);
  const isPreview = context.purpose === 'preview';
  let table: NamedTable;
  let query: RawBuilder<JobRecord>;
  let rising: string;

  async function open(): Promise<void> {
    table = new NamedTable(await connect(), options.table, options.schema);
    const columns = await table.existingColumns(context);
    const chosen = pairsOf(options.columns).map(([field, name], at) => ({
      field,
      column: columnNamed(name, columns, context, ['columns', at]),
    }));
    const list = chosen.map(({ field, column }) => sql`${sql.id(column)} as ${sql.id(field)}`);
    query = sql`select ${list.length > 0 ? sql.join(list) : sql`*`} from ${table.id}`;
    if (!incremental) return;
    const path = ['incremental', 'column'];
    const name = columnNamed(incremental.column, columns, context, path);
    rising =
      (list.length > 0 ? chosen.find(({ column }) => column === name)?.field : name) ??
      context.refuse(path, `${describe(name)} must be among the columns.`);
  }

  function checkpointOf(name = `${context.job.name}:${options.table}`) {
    if (!isPreview) return name;
    // Loading would make the table of checkpoints, and a preview stores nothing.
    const load = async () =>
      (await new NamedTable(table.db, 'rx_sluice_checkpoints', undefined).columns()) &&
      checkpointTable(table.db, name).load();
    return { load, save: () => undefined };
  }

  return {
    resumes: incremental !== undefined,
    open,
    read: ({ name }) =>
      readSql(table.db, query, {
        ...{ name, fetchSize, batchSize },
        flushMs: incremental?.follow ? options.flush_ms : null,
        incremental: incremental && {
          column: rising,
          checkpoint: checkpointOf(incremental.checkpoint),
          follow: incremental.follow && !isPreview,
          pollMs: incremental.poll_ms,
          lagMs: incremental.lag_ms,
        },
      }).pipe(messageIds(context, randomUUID)),
  };
}
