// In a run with a store, a file's reader goes on where the last commit left it.
import { appendFileSync, writeFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { batch, run, sink, unbatch } from 'rx-sluice';
import { readCsv, readJsonLines, toCsv } from 'rx-sluice/files';
import { concat, take, tap } from 'rxjs';
import { describe, expect, it } from 'vitest';
import {
  counting,
  cutShort,
  everyHundred,
  idsIn,
  lines,
  range,
  rows,
  setting,
  small,
  totalIn,
  writeInput,
} from './in-commits.js';

describe('a reader', () => {
  const csv = (from, count) =>
    rows(count, from)
      .map(({ id, key }) => `${id},${key}\n`)
      .join('');

  it('goes on once the bad line is mended', async () => {
    const { db, at, options } = setting();
    const make = () =>
      readCsv(at('in.csv'), small).pipe(
        everyHundred(),
        unbatch(),
        counting(db),
        batch(),
        toCsv(at('out.csv')),
      );
    writeFileSync(at('in.csv'), `id,key\n${csv(0, 700)}700,0,oops\n${csv(701, 99)}`);
    await expect(run(make(), options)).rejects.toThrow('line 702');
    expect(await totalIn(db)).toBeGreaterThan(0);
    writeFileSync(at('in.csv'), `id,key\n${csv(0, 800)}`);
    await run(make(), options);
    expect([await idsIn(at('out.csv')), await totalIn(db)]).toEqual([range(800), 800]);
  });

  it('passes over finished files and their bad rows, and takes what was added', async () => {
    const { at, options } = setting();
    const [letters, seen] = [[], []];
    writeFileSync(at('a.jsonl'), `${lines(rows(5))}oops\n${lines(rows(5, 5))}again\n`);
    writeFileSync(at('b.jsonl'), lines(rows(5, 20)));
    const reading = {
      onError: ({ value }) => letters.push(value.text),
      decode: (row) => ({ ...row, nonce: Math.random() }),
    };
    const make = (stop) =>
      concat(readJsonLines(at('a.jsonl'), reading), readJsonLines(at('b.jsonl'))).pipe(
        stop,
        unbatch(),
        sink(({ id }) => seen.push(id)),
      );
    await cutShort(make, options, 'error', 20);
    appendFileSync(at('a.jsonl'), lines(rows(10, 10)));
    await run(make(tap()), options);
    expect([seen, letters]).toEqual([range(25), ['oops', 'again']]);
    await run(make(tap()), options);
    expect(seen).toEqual([...range(25), ...range(25)]);
  });

  it('goes on within a delivery', async () => {
    const { at, options } = setting();
    await writeInput(at('in.csv'), rows(50));
    const seen = [];
    const next = (count) =>
      run(
        readCsv(at('in.csv')).pipe(
          unbatch(),
          take(count),
          sink(({ id }) => seen.push(Number(id))),
        ),
        options,
      );
    await next(7);
    await next(100);
    expect(seen).toEqual(range(50));
  });

  it.each([
    ['changed', [{ id: 0, key: 1 }, ...rows(999, 1)]],
    ['shortened', rows(3)],
  ])('refuses a file whose committed rows are %s', async (_, records) => {
    const { at, options } = setting();
    await writeInput(at('in.csv'), rows(1000));
    const make = (stop) =>
      readCsv(at('in.csv'), small).pipe(
        everyHundred(),
        stop,
        sink(() => undefined),
      );
    await cutShort(make, options, 'abort', 590);
    await writeInput(at('in.csv'), records);
    await expect(run(make(tap()), options)).rejects.toThrow('Put them back, or start over');
  });

  it('takes all of each stream', async () => {
    const { options } = setting();
    const seen = [];
    const make = (stop) =>
      readJsonLines(() => Readable.from([lines(rows(1000))]), small).pipe(
        everyHundred(),
        stop,
        unbatch(),
        sink(({ id }) => seen.push(id)),
      );
    await cutShort(make, options, 'abort', 590);
    seen.length = 0;
    await run(make(tap()), options);
    expect(seen).toEqual(range(1000));
  });
});
