import { sql } from 'kysely';
import { onTestFinished, test } from 'vitest';
import { startDatabase } from '../../../../support/databases.js';
import { agreesOverBroker, forCases } from './agree.js';

test('two services on PostgreSQL agree with the sequential model', async () => {
  const { db, connect, stop } = await startDatabase('postgres');
  const other = connect();
  onTestFinished(() => other.destroy().finally(stop));
  await forCases(0.05, async (given) => {
    await sql`drop schema public cascade; create schema public`.execute(db);
    await agreesOverBroker(given, [db, other]);
  });
}, 600_000);
