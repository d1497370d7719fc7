// If one of these fails after an upgrade of a client or of Kysely, mend `pg-internals.ts`,
// `mysql2-internals.ts` or `kysely-internals.ts` in lib/systems.
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { databaseOf } from '../../../../lib/systems/databases.js';
import { withConnection } from '../../../../lib/systems/sql/kysely-internals.js';
import { startDatabase } from '../../../support/databases.js';

describe.each([
  ['postgres', { max: 1, query_timeout: 60_000 }, sql`select pg_backend_pid() as id`],
  ['mariadb', { connectionLimit: 1 }, sql`select connection_id() as id`],
])('the wire of a connection to %s', (system, one, session) => {
  let server;
  beforeAll(async () => void (server = await startDatabase(system)));
  afterAll(() => server.stop());

  function connect() {
    const { db, dialect } = databaseOf('test', server.connect(one));
    onTestFinished(() => db.destroy());
    const withWire = (use) => withConnection(db, (held) => dialect.wireOf(held).then(use));
    return { withWire, idOf: async () => (await session.execute(db)).rows[0].id };
  }

  test('is found without harm, and the pool drops the connection once it is discarded', async () => {
    const { withWire, idOf } = connect();
    const id = await idOf();
    await withWire((wire) => expect(wire).toBeDefined());
    expect(await idOf()).toBe(id);
    await withWire(async (wire) => {
      const unguard = wire.guard?.(() => undefined);
      await wire.discard();
      unguard?.();
    });
    expect(await idOf()).not.toBe(id);
  });

  if (system !== 'postgres') return;

  test('reports a loss that would end the process', async () => {
    const { withWire, idOf } = connect();
    const id = await idOf();
    await withWire(async (wire) => {
      const lost = new Promise((resolve) => wire.guard(resolve));
      await sql`select pg_terminate_backend(${id})`.execute(server.db);
      expect(await lost).toMatchObject({ code: '57P01' });
    });
  });
});
