import { describe, expect, it } from 'vitest';
import { eventually, started } from '../../support/exact.js';
import { copyTo, following } from './support.js';

export function partitionCases(rig) {
  describe('a partitioned table', () => {
    async function partitioned() {
      const t = await rig.table();
      await t.sql(`drop table $t; create table $t (id int primary key, n int) partition by range (id);
      create table $t_low partition of $t for values from (0) to (10);
      create table $t_high (n int, id int not null);
      alter table $t attach partition $t_high for values from (10) to (20);
      insert into $t values (1, 5), (11, 6)`);
      await t.sync();
      return t;
    }

    it('is one table, with rows that move and partitions that come later', async () => {
      const t = await partitioned();
      const run = started(t.source().pipe(copyTo(rig.db, t.copy)));
      await t.sql('update $t set id = 12 where id = 1');
      await eventually(t.differences).toEqual([]);
      await t.sql('create table $t_rest partition of $t default; insert into $t values (30, 7)');
      await eventually(t.differences).toEqual([]);
      await run.drain();
      await t.sql('insert into $t values (31, 8); drop table $t_rest');
      expect(
        (await t.read({ onPartitionChange: 'skip' })).map(({ table, row }) => [table, row]),
      ).toEqual([[t.name, { id: 31, n: 8 }]]);
    });

    const MAKE = 'create table $t_new (like $t)';
    const FILL = 'insert into $t_new values (25, 0)';
    const ATTACH = 'alter table $t attach partition $t_new for values from (20) to (30)';

    it.each([
      [['alter table $t detach partition $t_high'], /detached or dropped/],
      [['drop table $t_high'], /detached or dropped/],
      [[MAKE, FILL, ATTACH], /_new was attached to \S+ with rows/],
      [[`${MAKE}; ${FILL}; ${ATTACH}`], /_new was attached to \S+ with rows/],
    ])('fails once earlier changes are finished, after %j', async (statements, says) => {
      const t = await partitioned();
      await t.sql('update $t set n = 7');
      for (const statement of statements) await t.sql(statement);
      for (let runs = 0; runs < 2; runs++)
        await expect(t.sync({ flushMs: null })).rejects.toThrow(says);
      expect(await t.sql('select n from $t_copy')).toEqual([{ n: 7 }, { n: 7 }]);
      expect(await t.read({ onPartitionChange: 'skip' })).toEqual([]);
      expect(await t.read()).toEqual([]);
    });

    it.each([[[MAKE, ATTACH, FILL]], [[`${MAKE}; ${ATTACH}; ${FILL}`]]])(
      'reads a partition that was empty when it was attached: %j',
      async (statements) => {
        const t = await partitioned();
        for (const statement of statements) await t.sql(statement);
        await t.sync();
        expect(await t.differences()).toEqual([]);
      },
    );

    it('notices a partition that goes while it runs', async () => {
      const t = await partitioned();
      const { run, seen } = following(t.source({ timeoutMs: 1000 }));
      await t.sql('update $t set n = 7');
      await eventually(() => seen).toHaveLength(2);
      await t.sql('alter table $t detach partition $t_high');
      await expect(run.done).rejects.toThrow("set onPartitionChange to 'skip'");
    });

    it('notices a partition that has come and gone with rows, also in the next run', async () => {
      const t = await partitioned();
      for (const statement of [MAKE, ATTACH, FILL, 'drop table $t_new']) await t.sql(statement);
      for (let runs = 0; runs < 2; runs++)
        await expect(t.sync()).rejects.toThrow('detached or dropped');
      expect(await t.read({ onPartitionChange: 'skip' })).toEqual([]);
      expect(await t.read()).toEqual([]);
    });

    it.each(['add flag int default 1', 'alter n type int using -n'])(
      'notices the values of: %s',
      async (alter) => {
        const t = await partitioned();
        await t.sql(`alter table $t ${alter}`);
        await expect(t.read()).rejects.toThrow('ALTER TABLE has written values');
      },
    );

    it('tells a TRUNCATE of all from one of a partition', async () => {
      const t = await partitioned();
      const emptied = [];
      await t.sql('truncate $t; truncate $t_low');
      await expect(t.read({ onTruncate: (table) => emptied.push(table) })).rejects.toThrow(
        `The partition public.${t.name}_low of public.${t.name} was emptied`,
      );
      expect(emptied).toEqual([t.name]);
    });
  });
}
