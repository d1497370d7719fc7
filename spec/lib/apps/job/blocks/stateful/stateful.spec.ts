import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  decimalOf,
  plus,
  valueOf,
} from '../../../../../../lib/apps/job/blocks/stateful/decimal.js';
import { lettersIn } from '../../../../../support/jobs.js';
import { COUNT, jobOn, WRITE } from '../../store/support.js';

const aggregate = (options) => ({ uses: 'aggregate', with: { results: [COUNT], ...options } });
const dedupe = (options) => ({ uses: 'dedupe', with: options });
const of = (...names) => names.map((name) => ({ field: name, function: name, of: 'v' }));
const iso = (ms) => new Date(ms).toISOString();

describe('aggregate', () => {
  it('works out each result for each key and window, and passes over empty values', async () => {
    const csv = 'k,t,v\na,900,5\na,100,10\na,500,\nb,1970-01-01T00:00:01Z,\na,300,-1.5\n';
    const results = [COUNT, ...of('count', 'sum', 'min', 'max', 'avg', 'first', 'last')];
    const step = aggregate({ key: 'k', time: 't', window: { size_ms: 1000 }, results });
    const job = await jobOn(csv, [step, WRITE]);
    expect(await job.run()).toMatchObject({ exitCode: 0 });
    expect(job.rows().map(Object.values)).toEqual([
      ['a', iso(0), iso(1000), 4, 3, 13.5, -1.5, 10, 4.5, '10', '5'],
      ['b', iso(1000), iso(2000), 1, 0, null, null, null, null, null, null],
    ]);
  });

  it('keeps every digit, and gives the same in a second run', async () => {
    const csv =
      'k,v\na,0.1\na,0.2\nb,9007199254740993\nb,2\nc,12345678901234567.01\nc, 1e-2 \nd,-.5\n';
    const job = await jobOn(csv, [aggregate({ key: 'k', results: of('sum') }), WRITE]);
    for (let round = 0; round < 2; round++) {
      await job.run();
      expect(job.text().trim().split('\n').sort()).toEqual([
        '{"k":"a","sum":0.3}',
        '{"k":"b","sum":9007199254740995}',
        '{"k":"c","sum":12345678901234567.02}',
        '{"k":"d","sum":-0.5}',
      ]);
    }
  });

  it('sums cents as whole numbers do', () => {
    const text = (cents) => `${cents}e-2`;
    const property = fc.property(fc.array(fc.bigInt(), { minLength: 1 }), (cents) => {
      const sum = valueOf(cents.map((one) => decimalOf(text(one))).reduce(plus));
      const expected = cents.reduce((a, b) => a + b);
      expect(plus(decimalOf(String(sum)), decimalOf(text(-expected)))[0]).toBe(0n);
    });
    fc.assert(property, { seed: 15 });
  });

  it.each([
    [{ gap_ms: 100 }, [2, 1]],
    [{ size_ms: 400, every_ms: 200 }, [2, 3, 1]],
  ])('has the windows %o, and takes expressions', async (window, counts) => {
    const key = [{ field: 'who', expression: 'upper(k)', language: 'sql' }];
    const time = { expression: 't', language: 'jmespath' };
    const job = await jobOn('k,t\na,0\nA,50\na,300\n', [aggregate({ key, time, window }), WRITE]);
    await job.run();
    expect(job.rows().map(({ who, n }) => [who, n])).toEqual(counts.map((n) => ['A', n]));
  });

  it('rejects a record with a bad time, key or value as it came, and counts the rest', async () => {
    const csv = `k,t,v\na,soon,1\na,,1\na,1,n/a\na,1,1e999\n${'x'.repeat(700)},1,1\na,1,7\n`;
    const step = aggregate({ key: 'k', time: 't', window: { size_ms: 10 }, results: of('sum') });
    const job = await jobOn(csv, [step, WRITE]);
    const { exitCode, deadLetterFile } = await job.run();
    expect([exitCode, job.rows()]).toMatchObject([3, [{ sum: 7 }]]);
    expect(lettersIn(deadLetterFile).map(({ value }) => JSON.parse(value).v)).toEqual(
      '1 1 n/a 1e999 1'.split(' '),
    );
    expect(job.logs.join()).toContain("'v' is 'n/a', and must be a number");
  });

  it('warns of a field that the records lack', async () => {
    const job = await jobOn('w\n1\n', [aggregate({ results: of('sum') }), WRITE]);
    await job.run();
    expect(job.logs).toEqual(["aggregate: the first records have no field 'v'."]);
  });

  it('writes nothing in a preview', async () => {
    const csv = `k\n${'a\n'.repeat(20)}b\n`;
    const job = await jobOn(csv, [aggregate({ key: 'k' }), dedupe({ key: 'k' }), WRITE]);
    expect((await job.job.preview()).at(-1).records).toEqual([
      { k: 'a', n: 20 },
      { k: 'b', n: 1 },
    ]);
    expect(existsSync(join(job.dir, '.sluice'))).toBe(false);
    expect(readdirSync(join(job.dir, 'data'))).toEqual(['in.csv']);
  });

  it.each([
    [aggregate({ window: { size_ms: 1 } }), "A window needs 'time'"],
    [aggregate({ time: 't', window: {} }), 'window takes { size_ms }'],
    [
      aggregate({ time: 't', window: { size_ms: 1, every_ms: 2 } }),
      'every_ms is more than size_ms',
    ],
    [aggregate({ key: 'n' }), "already has the field 'n'"],
    [aggregate({ results: [{ field: 's', function: 'sum' }] }), "sum needs 'of'"],
    [{ ...aggregate({}), concurrency: 2 }, 'takes no concurrency'],
  ])('refuses %j', async (step, problem) => {
    await expect(jobOn('', [step, WRITE])).rejects.toThrow(problem);
  });
});

describe('dedupe', () => {
  const csv = 'a,b,z\n1,x,\n1,y,\n1,x,\n,,z\n';

  it('passes on the first of each key, and forgets them when the input ends', async () => {
    const job = await jobOn(csv, [dedupe({ key: ['a', 'b'] }), WRITE]);
    for (let round = 0; round < 2; round++) {
      const run = await job.job.start();
      expect(await run.done).toMatchObject({ exitCode: 3, rejected: 1 });
      expect(run.progress().steps[1]).toMatchObject({ received: 4, emitted: 2, filtered: 1 });
      expect(job.rows().map(({ b }) => b)).toEqual(['x', 'y']);
    }
  });

  it('with ttl_ms remembers them, so that a later run adds to the file', async () => {
    const job = await jobOn(csv, [dedupe({ key: 'b', ttl_ms: 3_600_000 }), WRITE]);
    await job.run();
    await job.run();
    expect(job.rows()).toHaveLength(2);
    await job.run({ startOver: true });
    expect(job.rows()).toHaveLength(4);
  });

  it('rejects a record that lacks the field', async () => {
    const job = await jobOn(csv, [dedupe({ key: 'c' }), WRITE]);
    expect(await job.run()).toMatchObject({ exitCode: 3, rejected: 4 });
  });
});
