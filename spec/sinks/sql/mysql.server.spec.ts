import { describe, expect, test } from 'vitest';
import { items, load, query } from '../../support/sqlite.js';
import { describeChanges } from './changes.js';
import { describeDeadLetters } from './dead-letters.js';
import { connect, describeOutages, describeWriting } from './on-a-server.js';
import { CHANGES, drop, put, useDatabase, VERSIONED } from './tables.js';
import { describeValues } from './values.js';

describe.each(['mysql', 'mariadb'])('on %s', (system) => {
  const database = useDatabase(system);

  describeWriting(database);
  describeChanges(database);
  describeValues(database);
  describeDeadLetters(database);

  test.each([
    ['text', ['a\0b', `'"\\?`, '📦', '', null, 7]],
    ['bigint', [2n ** 63n - 1n, true]],
    ['datetime(3)', [new Date('2024-02-29T12:34:56.789Z')]],
    ['blob', [Buffer.from([0, 39, 255])]],
  ])('stores in %s what a plain insert stores', async (type, values) => {
    await database.create(`id integer, x ${type}`);
    const rows = values.map((x, id) => ({ id, x }));
    const read = () => database.query('select id, hex(x) from items order by id');
    await database.db.insertInto('items').values(rows).execute();
    const plain = await read();
    await database.query('delete from items');
    await load(database.db, [rows]);
    expect(await read()).toEqual(plain);
  });

  test('the tokens of commits take a row for each connection, and old ones are deleted', async () => {
    await database.create('id integer');
    await load(database.db, [items(1)]);
    await database.query('update rx_sluice_commits set written_at = 0');
    await load(connect(database, { connectionLimit: 1 }), [items(1), items(1)]);
    expect(await database.query('select 1 from rx_sluice_commits')).toHaveLength(1);
  });

  // The tests' MariaDB has no users.
  if (system === 'mysql') {
    test('a user with rights on only the table can write', async () => {
      await database.create('id integer');
      await database.query('create user loader');
      await database.query('grant select, insert on items to loader');
      await load(connect(database, { user: 'loader' }), [items(2)]);
      expect(await database.stored()).toEqual(items(2));
    });
  }

  test('objects and arrays are stored as JSON, where mysql2 would read them as SQL', async () => {
    await database.create('id integer, x text');
    await load(database.db, [
      [
        { id: 1, x: { id: 2 } },
        { id: 2, x: [1, 'a'] },
      ],
    ]);
    expect((await database.stored()).map(({ x }) => x)).toEqual(['{"id":2}', '[1,"a"]']);
  });

  test('nothing is cut short or replaced outside strict mode', async () => {
    await database.create('id integer primary key, name varchar(2) not null');
    const db = connect(database, { connectionLimit: 1 });
    await query(db, "set sql_mode = ''");
    const rows = ['ok', 'too long', null].map((name, id) => ({ id, name }));
    const letters = await database.load([[...rows, { id: 2 ** 40, name: '' }]], {}, db);
    expect(letters.map(({ value }) => value.id)).toEqual([1, 2, 2 ** 40]);
    expect(await database.load([[drop({ id: 'zero' })]], CHANGES, db)).toHaveLength(1);
    expect(await database.stored()).toEqual([rows[0]]);
    expect(await query(db, 'select @@sql_mode as mode')).toEqual([{ mode: '' }]);
  });

  test('nor is it behind more notes than the server keeps', async () => {
    await database.create('id integer, rounded decimal(2, 1), name varchar(2)');
    const db = connect(database, { connectionLimit: 1 });
    await query(db, "set sql_mode = ''");
    const rows = items(1100).map(({ id }) => ({
      id,
      rounded: 1 / 3,
      name: id < 1099 ? '' : 'long',
    }));
    expect(await database.load([rows], {}, db)).toMatchObject([{ value: rows[1099] }]);
  });

  test('text and versions survive the modes that change how SQL is read', async () => {
    await database.create('id integer primary key, v integer, name text');
    const db = connect(database, { connectionLimit: 1 });
    await query(db, "set sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI,TRADITIONAL'");
    const row = { id: 1, v: 2, name: `\\'"\n\0` };
    await load(db, [[put(row), drop({ id: 1, v: 1 })]], VERSIONED);
    expect(await database.stored()).toEqual([row]);
  });

  // The MariaDB of these tests has no tables of zones.
  if (system === 'mysql')
    test('both passes of an hour that comes twice keep their instants', async () => {
      await database.query('insert into mysql.time_zone values (9999, "N")');
      await database.query("insert into mysql.time_zone_name values ('Falling', 9999)");
      await database.query(`insert into mysql.time_zone_transition_type values
      (9999, 0, 7200, 1, 'S'), (9999, 1, 3600, 0, 'W')`);
      await database.query(`insert into mysql.time_zone_transition values
      (9999, 1000000000, 0), (9999, 1729990800, 1)`);
      await database.create('id integer, x timestamp null');
      const db = connect(database, { connectionLimit: 1 });
      await query(db, "set time_zone = 'Falling'");
      const times = ['2024-10-27T00:30:00Z', '2024-10-27T01:30:00Z'];
      await load(db, [times.map((x, id) => ({ id, x }))]);
      const stored = await query(
        db,
        'select unix_timestamp(x) as at, @@time_zone as zone from items',
      );
      expect(stored).toEqual(times.map((x) => ({ at: Date.parse(x) / 1000, zone: 'Falling' })));
    });

  const REFUSED = {
    mysql: [
      ['json', '1', { ['k'.repeat(70_000)]: 1 }],
      ['json', '1', Buffer.from('1')],
      ["json, n int as (x -> '$.n') stored", { n: 1 }, { n: 'one' }],
      ["json, index ((cast(x ->> '$.n' as char(2))))", { n: 1 }, { n: 'long' }],
      ['json, index ((cast(x as unsigned array)))', [1], ['one']],
      ['json, index ((cast(x as unsigned array)))', [1], [-1]],
      ['json, index ((cast(x as unsigned array)))', [1], [{}]],
    ],
    mariadb: [['uuid', '0190a000-0000-7000-8000-000000000001', 7]],
  };

  test.each(REFUSED[system])('what %s cannot hold is a bad row: %#', async (type, good, bad) => {
    await database.create(`id integer, x ${type}`);
    const rows = [good, bad].map((x, id) => ({ id, x }));
    expect(await database.load([rows])).toMatchObject([{ value: rows[1] }]);
  });

  test.each([
    ['a key that its character set lacks', drop({ id: '📦' }), CHANGES],
    ['a version that is no time', put({ id: '?', v: 'soon' }), VERSIONED],
  ])('a change with %s is a bad row', async (_, event, options) => {
    await database.create('id varchar(9) character set latin1 primary key, v datetime');
    await database.load([[put({ id: '?', v: '2024-01-01' })]], options);
    expect(await database.load([[event]], options)).toMatchObject([{ value: event }]);
    expect(await database.stored()).toHaveLength(1);
  });

  test('a counter that has run out fails the run, and blames no row', async () => {
    await database.create('id tinyint auto_increment primary key, n integer');
    expect(await database.load([[{ id: 127 }], [{ id: 127 }]])).toHaveLength(1);
    await expect(database.load([[{ n: 1 }]])).rejects.toThrow(/run out|Out of range/);
  });

  test('a batch is split by max_allowed_packet, and a row over it is a bad row', async () => {
    await database.create('id integer, x longtext');
    await database.query('set global max_allowed_packet = 65536');
    const rows = items(20).map(({ id }) => ({
      id,
      x: id === 7 ? "'".repeat(40_000) : '€'.repeat(5000),
    }));
    const letters = await database.load([rows], {}, connect(database));
    await database.query('set global max_allowed_packet = default');
    expect(letters.map(({ error }) => error.message)).toEqual([
      expect.stringContaining('65536 bytes'),
    ]);
    expect(await database.stored()).toHaveLength(19);
  });

  test('a table that cannot roll back is refused', async () => {
    await database.create('id integer', 'engine = MyISAM');
    await expect(database.load([items(1)])).rejects.toThrow('uses MyISAM');
  });

  describeOutages(database);
});
