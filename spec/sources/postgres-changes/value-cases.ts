import { sql } from 'kysely';
import { run, sink } from 'rx-sluice';
import { readSql, toSql } from 'rx-sluice/sql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../../support/exact.js';
import { copyTo, following, LARGE } from './support.js';

export function valueCases(rig) {
  describe('values', () => {
    const SAMPLES = [
      ['bigint', '9007199254740993'],
      ['numeric', '12345678901234567890.1230'],
      ['numeric[]', '{0.12345678901234567890,NULL}'],
      ['float8', '0.30000000000000004'],
      ['real', 'NaN'],
      ['boolean', 'f'],
      ['text', 'é 😀 \\ "'],
      ['bytea', '\\x00ff'],
      ['date', '0044-03-15 BC'],
      ['timestamp', '2024-03-04 09:30:00.123456'],
      ['timestamptz', '2024-03-04 09:30:00.000001+02'],
      ['timestamptz', 'infinity'],
      ['interval', '1 mon 00:00:00.000001'],
      ['tstzrange', '[2024-01-01 00:00+01,)'],
      ['json', '{"a":  12345678901234567890}'],
      ['jsonb', 'null'],
      ['jsonb', '"text"'],
      ['int[]', '[0:1]={1,2}'],
      ['point', '(1.5,2)'],
      ['mood', 'sad'],
      ['late', '2024-03-04 09:30:00.12+00'],
    ];

    it('are those of readSql, whatever the styles of the session, and make an exact copy', async () => {
      await rig.query(`create type mood as enum ('sad'); create domain moment as timestamptz(2);
      create domain late as moment`);
      const columns = SAMPLES.map(([type], at) => `c${at} ${type}`);
      const values = SAMPLES.map(([, text]) => `'${text}'`).join();
      const t = await rig.table(
        `id int primary key, ${columns}`,
        `insert into $t values (1, ${values})`,
      );
      const options =
        '-c DateStyle=German -c IntervalStyle=iso_8601 -c extra_float_digits=-3 ' +
        '-c bytea_output=escape -c TimeZone=Asia/Kathmandu -c statement_timeout=60000';
      const seen = [];
      const copy = () =>
        run(
          t.source({ follow: false }, { ...rig.config, options }).pipe(
            copyTo(rig.db, t.copy),
            sink((batch) => void seen.push(...batch.map(({ row }) => row))),
          ),
        );
      await copy();
      await t.sql(`insert into $t values (2, ${values}); insert into $t values (3)`);
      await copy();
      const read = [];
      const all = sql`select * from ${sql.id(t.name)} order by id`;
      await run(readSql(rig.db, all).pipe(sink((rows) => void read.push(...rows))));
      expect(seen).toStrictEqual(read);
      expect(await t.differences()).toEqual([]);
    });
  });

  describe('a large value that an update leaves alone', () => {
    const withLarge = () =>
      rig.table(
        'id int primary key, n int, body text not null',
        `insert into $t values (1, 0, ${LARGE}); insert into $t values (2, 0, ${LARGE})`,
      );

    it('is left out, unless it is logged or asked for', async () => {
      const t = await withLarge();
      const [{ row }] = await t.read();
      const updated = async (options = {}) => {
        await t.sql('update $t set n = 1 where id = 1');
        return (await t.read(options))[0].row;
      };
      expect(await updated()).toStrictEqual({ id: 1, n: 1 });
      expect(await updated({ wholeRows: true })).toEqual({ ...row, n: 1 });
      await t.sql('alter table $t replica identity full');
      expect(await updated()).toEqual({ ...row, n: 1 });
    });

    it('stays in the copy, and moves with its key, however often that changes', async () => {
      const t = await withLarge();
      await t.sync();
      await t.sql(`update $t set n = 1; update $t set id = 3 where id = 1; update $t set n = 2;
      update $t set id = 4 where id = 3; update $t set id = 1 where id = 2`);
      await t.sync();
      expect(await t.differences()).toEqual([]);
      await t.sql(
        'update $t set id = 5 where id = 4; update $t set n = 3; delete from $t where id = 5',
      );
      await t.sync({ batchSize: 1 });
      expect(await t.differences()).toEqual([]);
    });

    it.each(['body', 'id'])(
      'is found though the column %s has been renamed since',
      async (column) => {
        const t = await withLarge();
        const [{ row }] = await t.read();
        await t.sql(`update $t set id = 3 where id = 1; alter table $t rename ${column} to other`);
        expect((await t.read())[1].row).toEqual({ ...row, id: 3 });
      },
    );

    it('does not stop a copy that gets the update again, after the delete', async () => {
      const t = await withLarge();
      await t.sync();
      await t.sql(
        'update $t set n = 1; delete from $t where id = 1; delete from $t_copy where id = 1',
      );
      const own = { upsertOn: ['id'], operation: (c) => c.op, row: (c) => ({ ...c.row }) };
      await run(t.source({ follow: false }).pipe(toSql(rig.db, t.copy, own)));
      expect(await t.differences()).toEqual([]);
    });

    it('is read only once its commit can be seen', async () => {
      const t = await withLarge();
      await t.sync();
      const writer = await rig.connected();
      const standbys = async (names) => {
        await rig.query(`alter system set synchronous_standby_names = '${names}'`);
        await rig.query('select pg_reload_conf()');
      };
      await rig.query('checkpoint');
      await standbys('absent');
      onTestFinished(() => standbys(''));
      await eventually(
        async () => (await writer.query('show synchronous_standby_names')).rows[0],
      ).toEqual({ synchronous_standby_names: 'absent' });
      // The checkpointer is the one that turns the waiting on.
      await rig.query('checkpoint');
      const moved = writer.query(`update ${t.name} set id = 3 where id = 1`);
      const options = '-c synchronous_commit=local';
      const { seen } = following(t.source({}, { ...rig.config, options }));
      const polling = `select from pg_stat_activity where query = 'select pg_current_snapshot()'`;
      await eventually(() => rig.query(polling)).toHaveLength(1);
      await standbys('');
      await moved;
      await eventually(() => seen[1]?.row.body?.length).toBe(6400);
    });
  });
}
