import Database from 'libsql';
import { expect, test } from 'vitest';
import { withoutKeysTo } from '../../../../lib/systems/sqlite/foreign-keys.js';

test.each([
  'a references gone',
  'a REFERENCES "gone"(id) ON DELETE SET NULL on update no action not null',
  "a constraint named references /* it's */ [gone] -- (id\n deferrable initially deferred",
  'a, constraint "k" foreign key ("a") references `gone` ("i)d") match simple on delete cascade',
])('a definition loses its key to a table that is replaced, and nothing else: %s', (column) => {
  const others = `cross_references text default 'references gone', b references kept on delete cascade`;
  const definition = withoutKeysTo(`(${others}, ${column})`, (table) => table === 'gone');
  const database = new Database(':memory:');
  database.exec(`create table t ${definition}`);
  const all = (query) => database.prepare(query).raw().all().join(' ');
  expect(all(`select "table", on_delete from pragma_foreign_key_list('t')`)).toBe('kept,CASCADE');
  expect(all(`select name, dflt_value from pragma_table_info('t')`)).toBe(
    "cross_references,'references gone' b, a,",
  );
  database.close();
});
