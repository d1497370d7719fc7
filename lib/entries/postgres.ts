// Change capture from PostgreSQL, by logical replication.
export { dropPostgresSlot, readPostgresChanges } from '../../sources/postgres-changes.js';
export type { PostgresChange } from '../systems/postgres/changes/change.js';
export type { ReadPostgresChangesOptions } from '../systems/postgres/changes/options.js';
