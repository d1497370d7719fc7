// SQLite, PostgreSQL and MySQL, through Kysely: reading, writing, dead letters and state.
export { checkpointTable, readSql } from '../../sources/sql/index.js';
export type { CheckpointStore, CheckpointTableOptions } from '../../sources/sql/index.js';
export type { IncrementalOptions, ReadSqlOptions, SqlQuery } from '../../sources/sql/index.js';

export { toSql, type ToSqlOptions } from '../../sinks/sql.js';
export { deadLetterTable, type DeadLetterTableOptions } from '../../sinks/sql-dead-letters.js';
export type { SqlOperation } from '../systems/sql/writing/changes.js';

export { openSqlite, type OpenSqliteOptions } from '../systems/sqlite/embedded/open-sqlite.js';
export { DatabaseError, RowError } from '../systems/sql/errors.js';
export { sqlState, type SqlStateOptions } from '../systems/sql-state.js';
