import { expect, it, vi } from 'vitest';

export function readingCases(rig) {
  async function fill() {
    await rig.sql('create table $t (id integer primary key, code varchar(30), name text)');
    await rig.sql("insert into $t values (1, 'fr', 'Paris'), (2, 'fr', 'Lyon'), (3, 'it', 'Rome')");
  }
  const ids = (records) => records.map(({ id }) => id);

  it('reads the chosen columns, and fails at its start on a missing table', async () => {
    await fill();
    const records = await rig.read({ columns: ['id', { city: 'name' }], fetch_size: 2 });
    expect(records).toEqual(['Paris', 'Lyon', 'Rome'].map((city, at) => ({ id: at + 1, city })));
    const { job } = await rig.prepare({ input: rig.use('read', { table: 'nope' }) });
    await expect(job.start()).rejects.toThrow(/no table .nope/);
  });

  it('reads on from where it stopped, which a preview does not move', async () => {
    await fill();
    const options = { incremental: { column: 'id' } };
    expect(ids(await rig.read(options))).toEqual([1, 2, 3]);
    await rig.sql("insert into $t values (4, 'es', 'Vigo')");
    const { job } = await rig.prepare({ input: rig.use('read', options) });
    expect(ids((await job.preview())[0].records)).toEqual([4]);
    expect(ids(await rig.read(options))).toEqual([4]);
  });

  it('keeps its checkpoint while every row is rejected and dropped', async () => {
    await fill();
    const options = { incremental: { column: 'id' }, batch_size: 1 };
    const steps = [{ uses: 'filter', with: { language: 'jmespath', expression: 'abs(name)' } }];
    const job = { input: rig.use('read', options), steps, error_handling: 'ignore' };
    expect((await rig.run(job)).stats).toMatchObject({ exitCode: 3, rejected: 3 });
    expect(ids(await rig.read(options))).toEqual([1, 2, 3]);
  });

  it('follows a table', async () => {
    await fill();
    const options = { incremental: { column: 'id', follow: true, poll_ms: 5 }, flush_ms: 5 };
    const { job, written } = await rig.prepare({ input: rig.use('read', options) });
    const run = await job.start();
    await vi.waitFor(() => expect(written).toHaveLength(3), 200_000);
    await rig.sql("insert into $t values (4, 'es', 'Vigo')");
    await vi.waitFor(() => expect(ids(written)).toEqual([1, 2, 3, 4]), 200_000);
    await run.drain();
  });

  const lookUp = async (options, input) =>
    (await rig.run({ steps: [rig.use('lookup', options)] }, { input })).written;

  it.each([
    ['first', ['Lyon', 'Rome', null]],
    ['last', ['Paris', 'Rome', null]],
    ['all', ['Lyon', 'Paris', 'Rome', null]],
  ])('looks up the %s of the matches', async (multiple_match_policy, cities) => {
    await fill();
    const condition = 'lookup.code = incoming.home."a code"';
    const options = { condition, order_by: ['name'], fields: [{ 'home.city': 'name' }] };
    const input = ['fr', 'it', "x' or 'a' = 'a"].map((code) => ({ home: { 'a code': code } }));
    const records = await lookUp({ ...options, multiple_match_policy }, input);
    expect(records.map(({ home }) => home.city)).toEqual(cities);
  });

  it('looks up in a query, whose texts and comments stay as they are', async () => {
    await fill();
    const query = `select name, 'incoming.n?' as note /* incoming.x? */ from ${rig.table}
      where id = incoming.n;`;
    expect(await lookUp({ table: undefined, query }, [{ n: 3 }, { n: '\ud800' }, {}])).toEqual([
      { n: 3, name: 'Rome', note: 'incoming.n?' },
      {},
    ]);
  });

  if (rig.system === 'postgres') {
    it('lets no function of a lookup write in a preview', async () => {
      await rig.sql('create sequence $t');
      const lookup = rig.use('lookup', {
        table: undefined,
        query: `select nextval('${rig.table}')`,
      });
      const { job } = await rig.prepare({ steps: [lookup] }, { input: [{}] });
      await expect(job.preview()).rejects.toThrow(/read-only transaction/);
      expect(await rig.rows('is_called')).toEqual([[false]]);
    });
  }

  it('refuses a wrong lookup before any record', async () => {
    await fill();
    const condition = 'lookup.nope = incoming.n';
    await expect(lookUp({ condition }, [])).rejects.toThrow(/refuses this lookup.*nope/);
  });
}
