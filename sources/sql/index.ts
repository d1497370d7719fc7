export type { SqlQuery } from '../../lib/systems/sql/reading/query.js';
export { checkpointTable } from '../sql-checkpoints.js';
export type { CheckpointStore, CheckpointTableOptions } from '../sql-checkpoints.js';
export type { IncrementalOptions, ReadSqlOptions } from './options.js';
export { readSql } from '../sql.js';
