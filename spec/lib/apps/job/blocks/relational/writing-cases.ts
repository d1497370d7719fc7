import { pull } from 'rx-sluice';
import { defineBlock, z } from 'rx-sluice/job';
import { expect, it, vi } from 'vitest';

const people = (...pairs) => pairs.map(([id, name]) => ({ id, name }));
const PEOPLE = "create table $t (id integer primary key, name varchar(20) check (name <> 'bad'))";

export function writingCases(rig) {
  it('appends fields to columns of their names, and rejects a bad record alone', async () => {
    await rig.sql(PEOPLE);
    const input = [
      ...people([1, 'a'], [2, 'bad']),
      { id: 3, name: 'c', extra: 1, __$$opcode: 'c' },
    ];
    const { written, acked, logs } = await rig.write({ mapping: [{ name: 'extra' }] }, input);
    expect(await rig.rows('id, name')).toEqual([
      [1, 'a'],
      [3, 'c'],
    ]);
    expect(written).toEqual([input[0], input[2]]);
    expect(acked).toEqual(input);
    expect(logs.join('\n')).toMatch(
      /mapping has no effect[^]*no column for the field .extra[^]*rejected/,
    );
  });

  it('fills a column from a field in another case, unless one has its very name', async () => {
    await rig.sql(PEOPLE);
    await rig.write({}, [
      { ID: 1, Name: 'a', NAME: 'x' },
      { id: 2, Name: 'x', name: 'b' },
    ]);
    expect(await rig.rows('id, name')).toEqual([
      [1, 'a'],
      [2, 'b'],
    ]);
  });

  it('rejects a record whose field is misspelt for a column or a mapped source', async () => {
    await rig.sql('create table $t (id integer primary key, email text, line1 text)');
    const rejected = async (options, ...input) =>
      (await rig.write(options, input)).logs.filter((line) => line.includes('rejected')).join();
    for (const field of ['emial', 'E-Mail', 'emails', 'mail']) {
      expect(await rejected({}, { id: 1, [field]: 'a' })).toMatch(`'${field}', and no field fills`);
    }
    const mapped = { load_strategy: 'UPSERT', keys: ['id'], mapping: [{ email: 'user.emial' }] };
    expect(await rejected(mapped, { id: 1, user: { email: 'a' } })).toMatch("but has 'email'");
    expect(await rejected({}, { id: 1, contact: 'a', __$$table: 't' })).toMatch('no field fills');
    expect(await rejected(mapped, { id: 2, user: { name: 'a' } }, { id: 3 })).toBe('');
    expect(await rejected({}, { id: 4, email: 'a', emails: 2, line2: 'b', ip: 1 })).toBe('');
    expect(await rig.rows('id, email')).toEqual([
      [2, null],
      [3, null],
      [4, 'a'],
    ]);
  });

  it('upserts some columns of a row that has another which is not null', async () => {
    await rig.sql('create table $t (id integer primary key, name text not null, qty integer)');
    await rig.sql("insert into $t values (1, 'a', 1)");
    await rig.write({ load_strategy: 'UPSERT', keys: ['id'], mapping: ['qty'] }, [
      { id: 1, qty: 9 },
    ]);
    expect(await rig.rows('*')).toEqual([[1, 'a', 9]]);
  });

  if (rig.system !== 'sqlite') {
    it.each([
      ['rename_field', { from_field: 'doc', to_field: 'copy' }],
      ['add_field', { field: 'copy', language: 'jmespath', expression: 'doc' }],
      ['map', { language: 'jmespath', expression: { id: 'id', copy: 'doc' } }],
      ['map', { language: 'sql', expression: { id: 'id', copy: '"doc"' } }],
    ])('keeps a JSON string or null through %s %j', async (uses, options) => {
      const docs = ['"123"', 'null', '""', '"[x]"', null];
      await rig.sql('create table $t_in (id integer, doc json)');
      await rig.sql('create table $t (id integer, copy json)');
      const table = `${rig.table}_in`;
      await rig.db
        .insertInto(table)
        .values(docs.map((doc, id) => ({ id, doc })))
        .execute();
      await rig.run({
        input: rig.use('read', { table }),
        steps: [{ uses, with: options }, rig.use('write')],
      });
      const text = rig.system === 'postgres' ? "'=' || copy::text" : "concat('=', copy)";
      expect(await rig.rows(text, 'id')).toEqual(docs.map((doc) => [doc && `=${doc}`]));
    });
  }

  it('fails at its start on a missing table or column', async () => {
    await rig.sql(PEOPLE);
    await expect(rig.write({ table: 'nope' }, [])).rejects.toThrow(/no table .nope.*create_table/);
    const options = { load_strategy: 'UPSERT', keys: ['id'], mapping: ['nane'] };
    await expect(rig.write(options, [])).rejects.toThrow(/no column .nane.*name/);
  });

  it('upserts by mapped keys, and ignores older versions', async () => {
    await rig.sql('create table $t (id integer primary key, name text, v integer)');
    const options = { load_strategy: 'UPSERT', keys: [{ ID: 'key.id' }], mapping: ['name', 'v'] };
    const { counts } = await rig.write({ ...options, version_column: 'v' }, [
      { key: { id: 1 }, name: 'new', v: 2 },
      { key: { id: 1 }, name: 'old', v: 1 },
      { key: { id: 2 }, v: 1 },
      { name: 'keyless', v: 1 },
    ]);
    expect(await rig.rows('id, name')).toEqual([
      [1, 'new'],
      [2, null],
    ]);
    expect(counts[1].rejected).toBe(1);
  });

  it('applies opcodes in the order of their arrival', async () => {
    await rig.sql(PEOPLE);
    const input = ['c1a', 'd1-', 'c1b', 'u2c', 'c3d', 'd3-', 'r4e'].map(([op, id, name]) => ({
      op,
      id: Number(id),
      name,
    }));
    const { logs } = await rig.write({ opcode_field: 'op', keys: ['id'] }, input);
    expect(await rig.rows('id, name')).toEqual([
      [1, 'b'],
      [2, 'c'],
    ]);
    expect(logs).toEqual([expect.stringMatching(/opcode is .r., and not c, u or d/)]);
  });

  it('writes and passes on a copy for each element, and finishes a record with none', async () => {
    await rig.sql(PEOPLE);
    const input = [people([1, 'a'], [2, 'b']), [], 7].map((lines) => ({ op: 'c', lines }));
    const columns = { keys: [{ id: 'line.id' }], mapping: [{ name: 'line.name' }] };
    const options = { opcode_field: 'op', foreach: 'line: lines', ...columns };
    const { written, acked, counts } = await rig.write(options, input, 1);
    expect(await rig.rows('id, name')).toEqual([
      [1, 'a'],
      [2, 'b'],
    ]);
    expect(written.map(({ line }) => line.id)).toEqual([1, 2]);
    expect([acked.length, counts[1].rejected]).toEqual([3, 1]);
  });

  it('makes a table in which text stays text and odd names stay names', async () => {
    const odd = 'a.b as "c`; ?';
    const input = [
      { id: 'a', zip: '007', n: 1, big: 2n ** 60n, [odd]: "it's" },
      { id: 'A', zip: null, n: 1.5, big: 1, [odd]: '?' },
      { id: 'a ', zip: '', n: 2, big: 2, [odd]: '' },
    ];
    const options = { create_table: true, load_strategy: 'UPSERT', keys: ['id'] };
    await rig.write(options, input);
    const { logs } = await rig.write(options, [input[0], { id: 'b', late: 1 }]);
    expect((await rig.read()).sort((a, b) => a.n - b.n)).toEqual(input);
    expect(logs).toEqual([expect.stringMatching(/rejected.*no column for the field .late/)]);
  });

  it('stores lists and objects as JSON, with their integers exact', async () => {
    await rig.write({ create_table: true }, [{ doc: [2n ** 60n + 1n, { a: 'b' }] }]);
    const [{ doc }] = await rig.read();
    expect(doc).toEqual(
      rig.system === 'sqlite' ? '[1152921504606846977,{"a":"b"}]' : [2n ** 60n + 1n, { a: 'b' }],
    );
  });

  it('makes columns of the types that its source declares', async () => {
    const isSqlite = rig.system === 'sqlite';
    await rig.sql(`create table $t (id integer, late integer, day date,
      price ${isSqlite ? 'text' : 'decimal(30, 10)'})`);
    await rig.sql(`insert into $t values
      (1, null, null, null), (2, 7, '2024-02-29', '12345678901234567890.0123456789')`);
    const table = `${rig.table}_copy`;
    const steps = [rig.use('write', { table, create_table: true })];
    await rig.run({ input: rig.use('read', { batch_size: 1 }), steps });
    expect(await rig.read({ table })).toEqual(await rig.read());
  });

  it('replaces rows that have their ids and generated columns', async () => {
    const id = { sqlite: '', postgres: 'generated always as identity' }[rig.system];
    await rig.sql(`create table $t (id integer ${id ?? 'auto_increment'} primary key, n integer,
      twice integer generated always as (n * 2) stored)`);
    await rig.write(
      { load_strategy: 'REPLACE' },
      [0, 7].map((n) => ({ id: n, n, twice: n * 2 })),
    );
    await rig.sql('insert into $t (n) values (8)');
    expect(await rig.rows('id, twice')).toEqual([0, 7, 8].map((n) => [n, n * 2]));
  });

  it('keeps dead letters in a table', async () => {
    await rig.sql(PEOPLE);
    const dead_letter = rig.use('write', { table: `${rig.table}_dead` });
    await rig.run({ steps: [rig.use('write')], dead_letter }, { input: people([1, 'bad']) });
    expect(await rig.sql('select stage, value from $t_dead')).toEqual([
      { stage: 'relational.write', value: '{"id":1,"name":"bad"}' },
    ]);
  });

  replacingCases(rig);
}

function replacingCases(rig) {
  const REPLACE = { load_strategy: 'REPLACE' };
  const fill = () => rig.sql(PEOPLE).then(() => rig.sql("insert into $t values (1, 'old')"));
  async function expectRows(rows) {
    expect(await rig.rows('id, name')).toEqual(rows);
    expect((await rig.tables()).join()).not.toMatch(/staging/);
  }

  it.each(['overlap', 'lockstep'])('replaces once for all batches, in %s', async (mode) => {
    await fill();
    const input = { uses: 'test.read', with: { batch_size: 1 } };
    const job = { mode, input, error_handling: 'ignore', steps: [rig.use('write', REPLACE)] };
    await rig.run(job, { input: people([1, 'a'], [2, 'bad'], [3, 'c']) });
    await expectRows([
      [1, 'a'],
      [3, 'c'],
    ]);
  });

  it('replaces a table that it has made, and with nothing if the input is empty', async () => {
    await rig.write({ ...REPLACE, create_table: true }, people([1, 'a']));
    expect(await rig.read()).toEqual(people([1, 'a']));
    await rig.write({ ...REPLACE, create_table: true }, []);
    await expectRows([]);
  });

  it('leaves the old rows when a record is rejected, and says so', async () => {
    await fill();
    const { stats } = await rig.write(REPLACE, people([2, 'a'], [3, 'bad']));
    expect(stats).toMatchObject({ exitCode: 3, summary: expect.stringMatching(/is as it was.$/) });
    await expectRows([[1, 'old']]);
  });

  it.each(['cascade', 'set null'])('refuses to set off an on delete %s', async (action) => {
    await fill();
    await rig.sql(`create table $t_pets (id integer,
      foreign key (id) references $t (id) on delete ${action})`);
    await rig.sql('insert into $t_pets values (1)');
    const pets = async () => (await rig.sql('select id from $t_pets')).map(({ id }) => id);
    await expect(rig.write(REPLACE, people([1, 'new']))).rejects.toThrow(
      `rows of '${rig.table}_pets' too`,
    );
    await expectRows([[1, 'old']]);
    expect(await pets()).toEqual([1]);

    const both = [rig.table, `${rig.table}_pets`].map((table) =>
      rig.use('write', { ...REPLACE, table }),
    );
    await rig.run({ steps: both }, { input: people([1, 'new'], [2, 'new']) });
    await expectRows([
      [1, 'new'],
      [2, 'new'],
    ]);
    expect((await pets()).sort()).toEqual([1, 2]);
  });

  it('replaces a table that refers to itself', async () => {
    await rig.sql(`create table $t (id integer primary key, boss integer,
      foreign key (boss) references $t (id) on delete cascade)`);
    await rig.sql('insert into $t values (1, null)');
    const rows = [
      [1, null],
      [2, 1],
      [3, 2],
    ];
    await rig.write(
      REPLACE,
      rows.map(([id, boss]) => ({ id, boss })),
    );
    expect(await rig.rows('id, boss')).toEqual(rows);
  });

  it('drops the staging table that a killed run left, and none of another table', async () => {
    await fill();
    let left;
    const transform = async (records) => {
      [left] = (await rig.tables()).filter((name) => name.includes('staging'));
      return records;
    };
    const look = { name: 'look', kind: 'transform', summary: '', options: z.object({}) };
    const blocks = [defineBlock({ ...look, plan: () => ({ transform }) })];
    const steps = [{ uses: 'look' }, rig.use('write', REPLACE)];
    await rig.run({ steps }, { blocks, input: people([2, 'a']) });
    await rig.sql(`create table ${left} (id integer)`);

    await rig.write(
      { ...REPLACE, table: `${rig.table}_other`, create_table: true },
      people([1, 'a']),
    );
    expect(await rig.tables()).toContain(left);
    await rig.write(REPLACE, people([3, 'b']));
    await expectRows([[3, 'b']]);
  });

  it('leaves the old rows when a replacing job fails', async () => {
    await fill();
    const input = { uses: 'test.read', with: { batch_size: 1 } };
    const job = { error_handling: 'abort', input, steps: [rig.use('write', REPLACE)] };
    await expect(rig.run(job, { input: people([2, 'a'], [3, 'bad']) })).rejects.toThrow(/rejected/);
    await expectRows([[1, 'old']]);
  });

  it.each(['overlap', 'lockstep'])('leaves them when it is drained, in %s', async (mode) => {
    await fill();
    function* rows() {
      for (let id = 0; ; id++) yield people([id, 'new']);
    }
    const plan = () => ({ read: () => pull(rows) });
    const endless = { name: 'endless', kind: 'source', summary: '', options: z.object({}), plan };
    const { job, written } = await rig.prepare(
      { mode, input: { uses: 'endless' }, steps: [rig.use('write', REPLACE)] },
      { blocks: [defineBlock(endless)] },
    );
    const run = await job.start();
    await vi.waitFor(() => expect(written).not.toEqual([]), 200_000);
    await expect(run.drain()).rejects.toThrow(/stopped before its end/);
    await expectRows([[1, 'old']]);
  });
}
