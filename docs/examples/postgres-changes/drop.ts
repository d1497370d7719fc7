import { dropPostgresSlot } from 'rx-sluice/postgres';

await dropPostgresSlot({ connectionString: process.env.DATABASE_URL }, 'orders_copy');
