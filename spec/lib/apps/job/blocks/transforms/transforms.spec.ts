import { describe, expect, it } from 'vitest';
import { prepareJob, runJob } from '../../../../../support/jobs.js';

const apply = (uses, options, input, step = {}) =>
  runJob({ steps: [{ uses, with: options, ...step }] }, { input });
const written = async (...given) => (await apply(...given)).written;

describe.each(['jmespath', 'sql'])('transforms in %s', (language) => {
  const bad = { word: ['no', 'text'] };

  it('add_field gives later entries the earlier results, also after a bad record', async () => {
    const fields = [
      { field: 'loud.word', expression: 'upper(word)', language },
      { field: 'again', expression: 'loud.word', language: 'jmespath' },
    ];
    const input = [bad, { word: 'a', loud: 5 }, { word: 'b' }];
    const { written, counts } = await apply('add_field', { fields }, input);
    expect(written).toEqual([{ word: 'b', loud: { word: 'B' }, again: 'B' }]);
    expect(counts[1]).toMatchObject({ rejected: 2 });
    expect(input[2]).toEqual({ word: 'b' });
  });

  it('filter tells a bad record from a dropped one', async () => {
    const input = [{ word: '' }, bad, { word: 'b' }];
    const { written, counts } = await apply(
      'filter',
      { expression: 'length(upper(word))', language },
      input,
    );
    expect(written).toEqual([{ word: 'b' }]);
    expect(counts[1]).toMatchObject({ filtered: 1, rejected: 1 });
  });

  it('map builds a new record that keeps the message id and opcode', async () => {
    const expression = { 'a.b': 'upper(word)', inner: { text: "'x'" } };
    const internal = { __$$msg_id: '1', __$$opcode: 'd' };
    expect(
      await written('map', { expression, language }, [bad, { word: 'b', ...internal }]),
    ).toEqual([{ 'a.b': 'B', inner: { text: 'x' }, ...internal }]);
  });
});

describe('transforms', () => {
  it('filter drops what is empty, zero, false or null', async () => {
    const kept = ['0', [0], { a: null }, 1n, new Date(0)].map((v) => ({ v }));
    const dropped = [null, false, 0, 0n, '', [], {}].map((v) => ({ v }));
    const options = { expression: 'v', language: 'jmespath' };
    expect(await written('filter', options, [...dropped, ...kept])).toEqual(kept);
  });

  it('map takes text in both languages, and rejects what is no object', async () => {
    const input = [{ n: 2, box: { w: 1 } }, { n: 3 }];
    const sql = { expression: '{"twice": "n * 2"}', language: 'sql' };
    expect(await written('map', sql, input)).toEqual([{ twice: 4 }, { twice: 6 }]);
    const { written: boxes, logs } = await apply(
      'map',
      { expression: 'box', language: 'jmespath' },
      input,
    );
    expect(boxes).toEqual([{ w: 1 }]);
    expect(logs.join()).toContain('gave null, not an object');
  });

  it('remove_field leaves a namesake alone when the parent is missing', async () => {
    const fields = [{ field: 'gone.id' }, { field: 'box.w' }];
    expect(await written('remove_field', { fields }, [{ id: 1, box: { w: 2 } }])).toEqual([
      { id: 1, box: {} },
    ]);
  });

  it('rename_field makes all parents, and leaves a namesake alone', async () => {
    const fields = [
      { from_field: 'box.id', to_field: 'x.y.z' },
      { from_field: 'gone', to_field: 'id' },
      { from_field: 'size', to_field: 'size.value' },
    ];
    expect(
      await written('rename_field', { fields }, [{ id: 1, box: { id: null }, size: 4 }]),
    ).toEqual([{ id: 1, box: {}, x: { y: { z: null } }, size: { value: 4 } }]);
  });

  it('jinja_template rejects only the record that it fails on', async () => {
    const options = { field: 'a.text', template: '{{ box.w }} cm' };
    expect(await written('jinja_template', options, [{}, { box: { w: 2 } }])).toEqual([
      { box: { w: 2 }, a: { text: '2 cm' } },
    ]);
  });

  it('sequence counts on across batches, and spends no number on a rejected record', async () => {
    const job = {
      input: { uses: 'test.read', with: { batch_size: 2 } },
      steps: [{ uses: 'sequence', with: { field: 'a.n', start: 10, increment: -5 } }],
    };
    const { written } = await runJob(job, { input: [{}, { a: 1 }, {}, {}] });
    expect(written.map(({ a }) => a.n)).toEqual([10, 5, 0]);
    await expect(apply('sequence', { field: 'n' }, [], { threads: 2 })).rejects.toThrow(/threads/);
  });

  it.each([
    ['add_field', { field: 'a', expression: 'b' }, "'language' is missing"],
    ['remove_field', { field: 'a', fields: [{ field: 'b' }] }, 'belongs in each of its entries'],
    ['filter', { expression: ' ', language: 'sql' }, 'It is empty'],
    ['filter', { expression: 'a'.repeat(20_001), language: 'sql' }, 'limit is 20000'],
    ['map', { expression: 'a, b', language: 'sql' }, 'object of expressions'],
    ['map', { expression: { a: ['b'] }, language: 'jmespath' }, 'is an array'],
    ['jinja_template', { field: 'a', template: '{{ b | nope }}' }, "no filter 'nope'"],
  ])('refuses mistake %# in %s at start', async (uses, options, message) => {
    await expect(prepareJob({ steps: [{ uses, with: options }] })).rejects.toThrow(message);
  });

  it('points to the line of a bad expression', async () => {
    const job = `input: { uses: test.read }
steps:
  - uses: add_field
    with:
      fields:
        - { field: a, language: sql, expression: b }
        - { field: c, language: jmespath, expression: nope(d) }
`;
    await expect(prepareJob(job)).rejects.toThrow(/test\.dy\.yaml:7:.*no function nope/s);
  });
});
