// SQLite, PostgreSQL and MySQL, through Kysely: reading, writing, dead letters and state.
export { readSql } from '../../sources/sql.js';
export { checkpointTable } from '../../sources/sql-checkpoints.js';
export type { CheckpointStore, CheckpointTableOptions } from '../systems/sql/options.js';
export type { IncrementalOptions, ReadSqlOptions, SqlQuery } from '../systems/sql/options.js';
export { ExactNumber } from '../base/exact-number.js';

export { toSql } from '../../sinks/sql.js';
export { deadLetterTable } from '../../sinks/sql-dead-letters.js';
export type { DeadLetterTableOptions, SqlOperation, ToSqlOptions } from '../systems/sql/options.js';

export { openSqlite } from '../systems/sqlite/embedded/open-sqlite.js';
export { DatabaseError, RowError } from '../systems/sql/errors.js';
export { sqlState } from '../systems/sql-state.js';
export type { KyselyInstance, OpenSqliteOptions, SqlStateOptions } from '../systems/sql/options.js';
