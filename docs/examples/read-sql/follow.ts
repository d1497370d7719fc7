import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { start } from 'rx-sluice';
import { readSql, toSql } from 'rx-sluice/sql';

interface Order {
  id: number;
  changed_at: Date;
}

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
pool.on('error', (error) => console.warn(`An idle connection was lost: ${error.message}`));
const db = new Kysely<{ orders: Order; shipped: Order }>({
  dialect: new PostgresDialect({ pool }),
});

const shipping = start(
  readSql(db, db.selectFrom('orders').selectAll(), {
    incremental: { column: 'changed_at', checkpoint: 'ship-orders', follow: true },
  }).pipe(toSql(db, 'shipped', { upsertOn: ['id'] })),
);

process.once('SIGTERM', () => void shipping.drain());
await shipping.done;
await db.destroy();
