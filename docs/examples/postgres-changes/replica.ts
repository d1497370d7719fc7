import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { start } from 'rx-sluice';
import { readPostgresChanges } from 'rx-sluice/postgres';
import { toSql } from 'rx-sluice/sql';

interface Order {
  id: number;
  total: string;
}

const pool = new pg.Pool({ connectionString: process.env.COPY_URL });
pool.on('error', (error) => console.warn(`An idle connection was lost: ${error.message}`));
const db = new Kysely<{ orders_copy: Order }>({ dialect: new PostgresDialect({ pool }) });

const changes = readPostgresChanges<Order>(
  { connectionString: process.env.DATABASE_URL },
  {
    slot: 'orders_copy',
    tables: ['orders'],
    onTruncate: () => db.deleteFrom('orders_copy').execute(),
  },
);
const replica = start(
  changes.pipe(
    toSql(db, 'orders_copy', { upsertOn: ['id'], operation: (c) => c.op, row: (c) => c.row }),
  ),
);

process.once('SIGTERM', () => void replica.drain());
await replica.done.finally(() => db.destroy());
