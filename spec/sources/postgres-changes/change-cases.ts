import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/exact.js';
import { brief, following } from './support.js';

export function changeCases(rig) {
  describe('changes', () => {
    it('begin with the snapshot, and come once and in order', async () => {
      const t = await rig.table(undefined, 'insert into $t values (2, 0), (1, 0)');
      const first = await t.read();
      await t.sql(`insert into $t values (3, 0); update $t set n = 1 where id = 1;
      delete from $t where id = 2; update $t set id = 4 where id = 3`);
      await t.sql('begin; insert into $t values (9, 0); rollback');
      const changes = [...first, ...(await t.read())];
      expect(changes.map(({ op, table, row, before }) => [op, table, row, before])).toEqual([
        ['create', t.name, { id: 1, n: 0 }, undefined],
        ['create', t.name, { id: 2, n: 0 }, undefined],
        ['create', t.name, { id: 3, n: 0 }, undefined],
        ['update', t.name, { id: 1, n: 1 }, undefined],
        ['delete', t.name, { id: 2 }, { id: 2 }],
        ['delete', t.name, { id: 3 }, { id: 3 }],
        ['create', t.name, { id: 4, n: 0 }, undefined],
      ]);
      const positions = changes.map(({ position }) => position);
      expect([...new Set(positions)].toSorted()).toEqual(positions);
      expect(await t.read()).toEqual([]);
    });

    it("of a table that is no longer read are not taken for a detached partition's", async () => {
      const [t, parted] = [await rig.table(), 'orders_in_parts'];
      await rig.query(`create table ${parted} (id int primary key, n int) partition by hash (id);
      create table ${parted}_0 partition of ${parted} for values with (modulus 1, remainder 0)`);
      await t.read({ tables: [t.name, parted] });
      await t.sql(`insert into $t values (1, 0); insert into ${parted} values (2, 0)`);
      await t.sql(`alter publication ${t.name} drop table $t`);
      expect((await t.read({ tables: [parted] })).map(({ row }) => row.id)).toEqual([2]);
    });

    it('have the old row with REPLICA IDENTITY FULL, which is the key of a table with no other', async () => {
      const full = 'alter table $t replica identity full; insert into $t values (1, 0)';
      const [keyed, keyless] = [
        await rig.table(undefined, full),
        await rig.table('id int, n int', full),
      ];
      const changed = async (t) => {
        expect(await t.read({ snapshot: false })).toEqual([]);
        await t.sql('update $t set n = 1');
        return (await t.read()).map(({ op, row, before }) => [op, row.n, before?.n]);
      };
      expect(await changed(keyed)).toEqual([['update', 1, 0]]);
      expect(await changed(keyless)).toEqual([
        ['delete', 0, 0],
        ['create', 1, undefined],
      ]);
    });

    it('wait for a transaction that is open when the slot is made, beyond the timeout', async () => {
      const t = await rig.table();
      const writer = await rig.connected();
      await writer.query(`begin; insert into ${t.name} values (1, 0)`);
      const { seen } = following(t.source({ timeoutMs: 1000 }));
      const waiting = `select from pg_stat_activity
      where backend_type = 'walsender' and now() - query_start > '1.6 s'`;
      await eventually(() => rig.query(waiting)).toHaveLength(1);
      await writer.query('commit');
      await eventually(() => brief(seen)).toEqual(['create 1']);
    });

    it('take names as they are spelled, and a table that is added later', async () => {
      const t = await rig.table(undefined, 'insert into $t values (1, 0)');
      const odd = `Odd's.a "b\\; --`;
      const id = `"Odd's"."a ""b\\; --"`;
      await rig.query(`create schema "Odd's"; create table ${id} (id text primary key, "__proto__" int);
      insert into ${id} values ('''\\', 1); create table heir () inherits (${t.name})`);
      await t.read();
      await t.sql('insert into $t values (2, 0); insert into heir values (3, 0)');
      const changes = await t.read({ tables: [t.name, odd] });
      expect(changes.map(({ table, row }) => [table, Object.entries(row).flat()])).toEqual([
        [t.name, ['id', 2, 'n', 0]],
        [odd, ['id', "'\\", '__proto__', 1]],
      ]);
      await expect(t.read()).rejects.toThrow(`ALTER PUBLICATION "${t.name}" DROP TABLE ${id};`);
    });

    it('go to onError with their place, if decode or a parser fails', async () => {
      const t = await rig.table(undefined, 'insert into $t values (1, 0), (2, 13), (3, 0)');
      const parse = (text) => (text === '13' ? JSON.parse('unlucky') : Number(text));
      const config = {
        ...rig.config,
        types: { getTypeParser: (id) => (id === 23 ? parse : String) },
      };
      await expect(t.read({}, config)).rejects.toThrow(
        /the create in t\d+ at \S+ cannot be parsed/,
      );
      const letters = [];
      const decode = ({ row }) => (row.id === 3 ? JSON.parse('three') : row.id);
      const onError = ({ value }) => void letters.push(value.row);
      expect(await t.read({ decode, onError }, config)).toEqual([1]);
      expect(letters).toEqual([
        { id: '2', n: '13' },
        { id: 3, n: 0 },
      ]);
    });
  });
}
