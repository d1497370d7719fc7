import fc from 'fast-check';
import { pull } from 'rx-sluice';
import { defineBlock, loadJob, z } from 'rx-sluice/job';
import { expect, it } from 'vitest';
import { project } from '../../../../../support/jobs.js';

const TYPE2 = {
  load_strategy: 'TYPE2',
  keys: ['id'],
  active_record_indicator: "active = 'Y'",
  inactive_record_mapping: [{ source: "'N'", target: 'active' }],
};

const states = (...pairs) => pairs.map(([id, name], v) => ({ id, name, v }));

export function historyCases(rig) {
  const create = (active = 'Y') =>
    rig.sql(`create table $t (id integer, v integer, name varchar(9) check (name <> 'bad'),
      active char(1) default '${active}')`);
  const history = () => rig.rows('id, name, active', 'id, v');

  it('keeps a history, which a batch that comes again leaves as it is', async () => {
    await create();
    const input = states([1, 'ada'], [2, null], [1, 'Ada'], [1, 'bad']);
    await rig.write(TYPE2, input);
    await rig.write(TYPE2, input.slice(0, 3));
    await rig.write({ ...TYPE2, mapping: ['name'] }, states([1, 'Ada'], [2, null]));
    expect(await history()).toEqual([
      [1, 'ada', 'N'],
      [1, 'Ada', 'Y'],
      [2, null, 'Y'],
    ]);
  });

  it('takes a trailing space for a change', async () => {
    await create();
    await rig.write(TYPE2, [{ id: 1, name: 'a' }]);
    await rig.write(TYPE2, [{ id: 1, name: 'a ' }]);
    expect(await rig.rows('active, name')).toEqual([
      ['N', 'a'],
      ['Y', 'a '],
    ]);
  });

  it('has each version once, however the records are batched and repeated', async () => {
    await create();
    const pairs = fc.array(fc.tuple(fc.nat(2), fc.constantFrom('a', 'b')), { minLength: 1 });
    const size = fc.integer({ min: 1, max: 6 });
    const property = fc.asyncProperty(pairs, fc.nat(9), size, async (given, again, batchSize) => {
      await rig.sql('delete from $t');
      const input = states(...given);
      const repeated = [...input, ...input.slice(again)];
      await rig.write({ ...TYPE2, version_column: 'v' }, repeated, batchSize);
      const isLast = (one) => input.findLast(({ id }) => id === one.id) === one;
      const sorted = input.toSorted((a, b) => a.id - b.id);
      expect(await history()).toEqual(
        sorted.map((one) => [one.id, one.name, isLast(one) ? 'Y' : 'N']),
      );
    });
    await fc.assert(property, { numRuns: 8 });
  });

  /** Each word is a key and its state, as `1a`. Gives what the job has logged. */
  async function fromFile(words, batch_size, more = {}) {
    const lines = words.split(' ').map((word) => `${word[0]},${word.slice(1)}\n`);
    const files = { 'data/in.csv': `id,name\n${lines.join('')}` };
    const input = { uses: 'files.read_csv', with: { file: 'in.csv', batch_size } };
    const steps = [rig.use('write', TYPE2)];
    const job = JSON.stringify({ input, steps, error_handling: 'ignore', ...more });
    return (await rig.run(job, { files })).logs.join();
  }
  const summary = async () =>
    (await rig.rows('id, active, name', '1, 2, 3')).map((row) => row.join('')).join(' ');

  it.each([1, 2, 100])('has the states of a file once, in batches of %i', async (size) => {
    await create();
    const words = '1a 1b 2a 1a 1b 1bad 2b 2b 1c';
    for (let loads = 0; loads < 2; loads++) {
      await fromFile(words, size);
      expect(await summary()).toBe('1Na 1Na 1Nb 1Nb 1Yc 2Na 2Yb');
    }
    await fromFile(`${words} 2a 2b`, size);
    expect(await summary()).toBe('1Na 1Na 1Nb 1Nb 1Yc 2Na 2Na 2Nb 2Yb');
  });

  it('takes a key back to an earlier state', async () => {
    await create();
    await fromFile('1a 2a 3a 1b 2b 3b', 1);
    await fromFile('1a 2b 3b 3a 3b', 1);
    expect(await summary()).toBe('1Na 1Nb 1Ya 2Na 2Yb 3Na 3Na 3Nb 3Yb');
  });

  it('rejects a state that has waited for the end of the file, if the table refuses it', async () => {
    await rig.sql(`create table $t (id integer, name varchar(9), active char(1) default 'Y')`);
    await fromFile('1a 1b 2a 2b', 1);
    await rig.sql('create unique index $t_once on $t (id, name)');
    expect(await fromFile('1a 3a', 1)).toMatch('rejected');
    expect(await summary()).toBe('1Na 1Yb 2Na 2Yb 3Ya');
  });

  it('misses no state of a file in a job with a store', async () => {
    await create();
    await fromFile('1a 1b 1a 1b 2bad', 2, { state: {} });
    expect(await summary()).toBe('1Na 1Na 1Nb 1Yb');
    await fromFile('1a 1b 1a 1b', 100, { state: {} });
    expect(await summary()).toBe('1Na 1Na 1Nb 1Yb');
  });

  async function fromStream(batches, steps = []) {
    const read = ({ name }) => pull(batches, { name, id: ([{ v }]) => v });
    const stream = { name: 'stream', kind: 'source', summary: '', options: z.object({}) };
    const blocks = [defineBlock({ ...stream, plan: () => ({ resumes: true, read }) })];
    const job = {
      input: { uses: 'stream' },
      steps: [rig.use('write', { ...TYPE2, mapping: ['name'] }), ...steps],
    };
    const files = {
      [`jobs/${rig.table}.dy.yaml`]: job,
      'connections.dy.yaml': { db: rig.connection },
    };
    await (
      await (await loadJob(rig.table, { dir: project(files), blocks })).start()
    ).done;
  }

  it("has each of a stream's states once with no version, also those that it had before", async () => {
    await create();
    const [a, b, a2, b2, c] = states([1, 'a'], [1, 'b'], [1, 'a'], [1, 'b'], [1, 'c']);
    await fromStream([[a, b]]);
    await fromStream([[a2, b2]]);
    await fromStream([[a2, b2], [c]]);
    expect((await rig.rows('name, active', '1, 2')).join(' ')).toBe('a,N a,N b,N b,N c,Y');
  });

  it("refuses a stream's history that has no version and is not the last step", async () => {
    await expect(fromStream([], [{ uses: 'std.write' }])).rejects.toThrow(
      'Set version_column, or make it the last step.',
    );
  });

  it('fails, and stores nothing, if a new row would not be active', async () => {
    await create('N');
    await expect(rig.write(TYPE2, states([1, 'a'], [2, 'b']))).rejects.toThrow(/a default/);
    expect(await history()).toEqual([]);
  });
}
