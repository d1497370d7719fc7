export type { SqlQuery } from '../../lib/systems/sql/reading/query.js';
export { checkpointTable } from './checkpoint-table.js';
export type { CheckpointStore, CheckpointTableOptions } from './checkpoint-table.js';
export type { IncrementalOptions, ReadSqlOptions } from './options.js';
export { readSql } from './read-sql.js';
