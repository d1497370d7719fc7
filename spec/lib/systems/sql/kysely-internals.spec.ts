// If one of these fails after an upgrade of Kysely, mend lib/systems/sql/kysely-internals.ts.
import * as kysely from 'kysely';
import { expect, test } from 'vitest';
import {
  adapterClasses,
  compileNode,
  onlyRenames,
  transformRows,
  withConnection,
} from '../../../../lib/systems/sql/kysely-internals.js';
import { insertNode } from '../../../../lib/systems/sql/target.js';
import { open } from '../../../support/sqlite.js';

const { CamelCasePlugin, CompiledQuery, DummyDriver, Kysely, PostgresAdapter } = kysely;

const withAdapter = (adapter) =>
  new Kysely({
    dialect: {
      createAdapter: () => adapter,
      createDriver: () => new DummyDriver(),
      createQueryCompiler: () => undefined,
    },
  });

test('an adapter is known by a class that it extends, or by the name that a bundler gave it', () => {
  expect(adapterClasses(withAdapter(new (class Neon extends PostgresAdapter {})()))).toContain(
    'PostgresAdapter',
  );
  for (const name of ['MysqlAdapter2', '_MysqlAdapter', 'MysqlAdapter$1']) {
    expect(adapterClasses(withAdapter({ constructor: { name } }))).toContain('MysqlAdapter');
  }
});

test("Kysely's own plugins are told from all others, their subclasses too", async () => {
  const db = await open(':memory:');
  for (const name of ['CamelCase', 'DeduplicateJoins', 'ParseJSONResults']) {
    expect(onlyRenames(db.withSchema('shop').withPlugin(new kysely[`${name}Plugin`]()))).toBe(true);
  }
  expect(onlyRenames(db.withPlugin(new (class Own extends CamelCasePlugin {})()))).toBe(false);
  expect(onlyRenames(db.withPlugin(Object.create(null)))).toBe(false);
});

test('a node is compiled, and rows are transformed, through the plugins', async () => {
  const db = (await open(':memory:')).withSchema('shop').withPlugin(new CamelCasePlugin());
  const query = compileNode(db, insertNode('a.b as c', ['itemId']));
  expect(query.sql).toBe('insert into "shop"."a.b as c" ("item_id")');
  expect(await transformRows(db, query, [{ item_id: 1 }])).toEqual([{ itemId: 1 }]);
});

test('a transaction lends its own connection', async () => {
  const db = await open(':memory:');
  await db.transaction().execute(async (trx) => {
    await trx.insertInto('items').values({ id: 1 }).execute();
    const read = (connection) => connection.executeQuery(CompiledQuery.raw('select id from items'));
    expect((await withConnection(trx, read)).rows).toEqual([{ id: 1 }]);
  });
});
