import { sqlState } from 'rx-sluice/sql';
import { describe, expect, it } from 'vitest';
import { silentLog } from '../../../lib/base/log.js';
import { eventually } from '../../support/exact.js';
import { brief, following } from './support.js';

export function tableCases(rig) {
  describe('TRUNCATE', () => {
    it('fails the run once all before it is finished, and goes on as onTruncate says', async () => {
      const t = await rig.table();
      await t.sync();
      await t.sql('insert into $t values (1, 0); truncate $t; insert into $t values (2, 0)');
      await expect(t.sync({ flushMs: null })).rejects.toThrow(/emptied by TRUNCATE.*onTruncate/);
      expect(await t.sql('select id from $t_copy')).toEqual([{ id: 1 }]);
      await t.sync({ onTruncate: (table) => rig.query(`delete from ${table}_copy`) });
      expect(await t.differences()).toEqual([]);
      await t.sql('truncate $t; insert into $t values (3, 0)');
      expect(brief(await t.read({ onTruncate: 'skip' }))).toEqual(['create 3']);
    });

    it('comes between two commits of a store', async () => {
      const t = await rig.table(undefined, 'insert into $t values (1, 0)');
      const state = sqlState(rig.db, t.name);
      await t.sync({}, { state });
      await t.sql('insert into $t values (2, 0); truncate $t; insert into $t values (3, 0)');
      await t.sync({ onTruncate: () => t.sql('delete from $t_copy') }, { state });
      expect(await t.differences()).toEqual([]);
    });
  });

  describe('a table that changes', () => {
    it('gives each change with the columns of its time, and says so', async () => {
      const t = await rig.table();
      const warnings = [];
      const { seen } = following(t.source({ onAlter: 'skip' }), {
        log: { ...silentLog, warn: (text) => warnings.push(text) },
      });
      await t.sql('insert into $t values (1, 0)');
      await eventually(() => seen).toHaveLength(1);
      await t.sql(`alter table $t drop n, add note text; insert into $t values (2, 'a');
      alter table $t alter note type int using 0; insert into $t values (3, 7)`);
      await eventually(() => seen.map(({ row }) => row)).toEqual([
        { id: 1, n: 0 },
        { id: 2, note: 'a' },
        { id: 3, note: 7 },
      ]);
      expect(warnings).toContainEqual(expect.stringContaining('now have the columns id, note'));
    });

    const FILLED = 'alter table $t add flag int default 1; alter table $t alter flag drop default';

    it.each([
      ['', 'alter table $t add flag int default 1', 'flag'],
      ['', 'alter table $t add flag serial', 'flag'],
      ['', 'alter table $t add flag int default 1; cluster $t using $t_pkey', 'flag'],
      ['', 'alter table $t alter n type text using 7', 'n'],
      [
        '',
        'alter table $t alter n type int using 100 * n; alter table $t alter n set not null',
        'n',
      ],
      ['', 'alter table $t drop n, add n int', 'n'],
      [FILLED, 'alter table $t alter flag type int using 2', 'flag'],
    ])('fails once earlier changes are finished, after %j and %j', async (first, alter, column) => {
      const t = await rig.table(undefined, `insert into $t values (1, 1); ${first}`);
      await t.read();
      await t.sql('insert into $t values (2, 2)');
      await t.sql(alter);
      const { seen, run } = following(t.source());
      await expect(run.done).rejects.toThrow(
        `written values of public.${t.name}."${column}", which`,
      );
      expect(brief(seen)).toEqual(['create 2']);
      await expect(t.read()).rejects.toThrow("set onAlter to 'skip'");
      expect(await t.read({ onAlter: 'skip' })).toEqual([]);
      expect(await t.read()).toEqual([]);
    });

    it('goes on after what writes no value', async () => {
      const t = await rig.table(
        'id int primary key, n varchar(5)',
        `insert into $t values (1); ${FILLED}`,
      );
      for (const statement of [
        'alter table $t add note text',
        'alter table $t alter n type text, alter note set default 1',
        'alter table $t rename n to other',
        'vacuum full $t',
        'alter table $t drop note',
      ]) {
        await t.read();
        await t.sql(statement);
      }
      await t.sql('insert into $t values (2)');
      expect(brief(await t.read())).toEqual(['create 2']);
    });

    it('notices new values while it runs', async () => {
      const t = await rig.table(undefined, 'insert into $t values (1, 1)');
      const { run, seen } = following(t.source({ timeoutMs: 1000 }));
      await eventually(() => seen).toHaveLength(1);
      await t.sql('update $t set n = 2');
      await eventually(() => brief(seen)).toContain('update 1');
      await t.sql('alter table $t add flag int default 1');
      await expect(run.done).rejects.toThrow('ALTER TABLE has written values');
    });

    it('fails the run if it is dropped and made again', async () => {
      const t = await rig.table();
      await t.read();
      const { run } = following(t.source({ timeoutMs: 1000 }));
      await eventually(async () => (await t.slot()).active).toBe(true);
      await t.sql('drop table $t; create table $t (id int primary key)');
      await expect(run.done).rejects.toThrow(/was dropped.*To start over/);
      await expect(t.read()).rejects.toThrow(/was dropped.*To start over/);
    });

    it('leaves a generated column to the copy', async () => {
      const t = await rig.table(
        'id int primary key, twice int generated always as (2 * id) stored',
        'insert into $t values (1)',
      );
      await t.sync();
      await t.sql('insert into $t values (2)');
      await t.sync();
      expect(await t.differences()).toEqual([]);
    });
  });
}
