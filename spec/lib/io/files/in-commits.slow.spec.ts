// In a run with a store, a last file sink holds each record once.
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { aggregate, batch, pull, run, sink, unbatch } from 'rx-sluice';
import { readJsonLines, readParquet, toJsonLines, toParquet } from 'rx-sluice/files';
import { concat, delay, lastValueFrom, map, of, retry, take, tap, toArray } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import {
  counting,
  cutShort,
  cutting,
  everyHundred,
  FORMATS,
  hiddenBeside,
  idsIn,
  lines,
  range,
  readerOf,
  recordsIn,
  rows,
  setting,
  sinkOf,
  small,
  totalIn,
  writeInput,
} from './in-commits.js';

const failingOnce = (id) => {
  let hasFailed = false;
  return tap((value) => {
    if (hasFailed || ![value].flat().some((record) => Number(record.id) >= id)) return;
    hasFailed = true;
    throw new Error('Stopped.');
  });
};

function queueOf(records) {
  const pending = new Set(records);
  // Every third acknowledgement is lost.
  const ack = (record) => record.id % 3 === 0 || pending.delete(record);
  return pull(() => [...pending], { ack, id: ({ id }) => id });
}

describe.each([
  ...FORMATS.map((format) => [format, {}]),
  ['jsonl', { append: true }],
  ['parquet', { append: true }],
  ['parquet', { rollRows: 70 }],
])('%s with %o', (format, sinkOptions) => {
  const stops = fc.array(
    fc.tuple(fc.constantFrom('abort', 'abort', 'error', 'drain'), fc.nat(500)),
    { minLength: 1, maxLength: 4 },
  );

  it.each(['file', 'queue'])('holds each record of a %s once, wherever runs stop', async (kind) => {
    const property = fc.asyncProperty(
      stops,
      fc.integer({ min: 40, max: 200 }),
      async (all, step) => {
        const { db, at, options } = setting();
        const [input, output] = [at(`in.${format}`), at(`out.${format}`)];
        await writeInput(input, rows(600));
        const source =
          kind === 'file' ? readerOf(input)(input, small).pipe(unbatch()) : queueOf(rows(600));
        const make = (stop) =>
          source.pipe(
            cutting(({ id }) => Number(id) % step === 0),
            counting(db),
            stop,
            batch({ size: 13 }),
            sinkOf(output)(output, sinkOptions),
          );
        for (const [how, id] of all) {
          // A drain that comes after the last read would finish the run, and the next would start over.
          await cutShort(make, options, kind === 'file' && how === 'drain' ? 'error' : how, id);
        }
        await run(make(tap()), options);
        expect(await idsIn(output)).toEqual(range(600));
        expect([await totalIn(db), hiddenBeside(output)]).toEqual([600, []]);
      },
    );
    await fc.assert(property, { seed: 15, numRuns: 4, endOnFailure: true });
  });
});

describe.each(['csv', 'jsonl.gz', 'parquet'])('a last sink of %s', (format) => {
  async function copying() {
    const { at, options, ...rest } = setting();
    const [input, output] = [at('in.jsonl'), at(`out.${format}`)];
    await writeInput(input, rows(1000));
    const make = (stop = tap()) =>
      readJsonLines(input, small).pipe(everyHundred(), stop, sinkOf(output)(output));
    return { ...rest, input, output, options, make };
  }

  it('is replaced by the run after one that has finished', async () => {
    const { folder, input, output, options, make } = await copying();
    await run(make(), options);
    await writeInput(input, rows(300, 5000));
    await run(make(), options);
    expect(await idsIn(output)).toEqual(range(300, 5000));
    expect(readdirSync(folder)).toEqual(['in.jsonl', `out.${format}`]);
  });

  it('goes on after a drain', async () => {
    const { output, options, make } = await copying();
    await cutShort(make, options, 'drain', 300);
    expect((await idsIn(output)).length).toBeLessThan(1000);
    await run(make(), options);
    expect(await idsIn(output)).toEqual(range(1000));
  });

  it('holds each record once through retry()', async () => {
    const { output, options, make } = await copying();
    await run(make(failingOnce(550)).pipe(retry(1)), options);
    expect(await idsIn(output)).toEqual(range(1000));
  });

  it('goes back to its mark when the next run has nothing to write', async () => {
    const { input, output, options, make } = await copying();
    await cutShort(make, options, 'abort', 590);
    let passed;
    await run(
      readJsonLines(input, { onResume: (count) => (passed = count) }).pipe(
        take(1),
        map(() => {
          throw new Error('Stopped.');
        }),
      ),
      options,
    ).catch(() => undefined);
    await writeInput(input, rows(passed));
    await run(make(), options);
    expect(passed).toBeGreaterThan(0);
    expect(await idsIn(output)).toEqual(range(passed));
  });

  it('keeps its earlier output if it is not last', async () => {
    const { output, options, make } = await copying();
    const notLast = (stop) => make(stop).pipe(sink(() => undefined));
    await cutShort(notLast, options, 'abort', 590);
    await run(notLast(), options);
    expect([...new Set(await idsIn(output))]).toEqual(range(1000));
  });

  it('keeps what an earlier run wrote when the source has ids', async () => {
    const { input, output, options } = await copying();
    const make = () => readJsonLines(input, { id: ({ id }) => id }).pipe(sinkOf(output)(output));
    await run(make(), options);
    await writeInput(input, rows(1100).reverse());
    await run(make(), options);
    expect(await idsIn(output)).toEqual(range(1100));
  });

  it.each([false, true])(
    'loses nothing to a late source that acknowledges (store: %s)',
    async (hasStore) => {
      const { folder, input, output, options } = await copying();
      await writeInput(output, rows(5, 2000));
      const late = pull([rows(5, 3000)], { ack: () => undefined, id: () => 'only' });
      await run(
        concat(readJsonLines(input, small), late).pipe(sinkOf(output)(output)),
        hasStore ? options : { log: silentLog },
      );
      const files = readdirSync(folder).filter((name) => name.startsWith('out'));
      const ids = (await Promise.all(files.map((name) => idsIn(join(folder, name))))).flat();
      expect(ids.sort((one, other) => one - other)).toEqual([
        ...range(1000),
        ...range(5, 2000),
        ...range(5, 3000),
      ]);
      expect(hiddenBeside(output)).toEqual([]);
    },
  );
});

describe('a file that somebody else has touched is refused, and left as it is', () => {
  it.each([
    ['shortened', (path) => truncateSync(path, 100)],
    [
      'changed',
      (path) => writeFileSync(path, readFileSync(path, 'utf8').replace('"id":1,', '"id":2,')),
    ],
    ['added to', (path) => appendFileSync(path, '{"mine":true}\n')],
  ])('%s', async (how, touch) => {
    const { at, options } = setting();
    await writeInput(at('in.jsonl'), rows(1000));
    const make = (stop) =>
      readJsonLines(at('in.jsonl'), small).pipe(everyHundred(), stop, toJsonLines(at('out.jsonl')));
    await cutShort(make, options, 'abort', 590);
    touch(at('out.jsonl'));
    const before = readFileSync(at('out.jsonl'), 'utf8');
    await expect(run(make(tap()), options)).rejects.toThrow(`it has been ${how}`);
    expect(readFileSync(at('out.jsonl'), 'utf8')).toBe(before);
  });

  it('but not after a run behind acknowledgements has ended', async () => {
    const { at, options } = setting();
    await run(queueOf(rows(5)).pipe(toJsonLines(at('out.jsonl'))), options);
    rmSync(at('out.jsonl'));
    await run(queueOf(rows(5, 5)).pipe(toJsonLines(at('out.jsonl'))), options);
    expect(await idsIn(at('out.jsonl'))).toEqual(range(5, 5));
  });
});

describe('Parquet', () => {
  it('gives its parts the columns and types that came later, also after a crash', async () => {
    const { at, options } = setting();
    const records = range(1000).map((id) => ({
      id,
      late: id < 800 ? null : id,
      ...(id >= 300 && { more: 'x' }),
    }));
    writeFileSync(at('in.jsonl'), lines(records));
    const make = (stop) =>
      readJsonLines(at('in.jsonl'), small).pipe(everyHundred(), stop, toParquet(at('out.parquet')));
    await cutShort(make, options, 'abort', 590);
    expect(existsSync(at('out.parquet'))).toBe(false);
    await run(make(tap()), options);
    expect(await recordsIn(at('out.parquet'))).toEqual(
      records.map((record) => ({ more: null, ...record })),
    );
  });

  it('makes one file of an input that idles', async () => {
    const { folder, at, options } = setting();
    async function* slowly() {
      for (const record of rows(5))
        yield await new Promise((resolve) => setTimeout(resolve, 10, record));
    }
    const source = pull(slowly, { ack: () => undefined, id: ({ id }) => id });
    await run(source.pipe(toParquet(at('out.parquet'))), options);
    expect([readdirSync(folder), await idsIn(at('out.parquet'))]).toEqual([
      ['out.parquet'],
      range(5),
    ]);
  });

  it('puts off commits until the end when it writes to a stream', async () => {
    const { at, options } = setting();
    await writeInput(at('in.jsonl'), rows(1000));
    const stream = new PassThrough();
    const back = lastValueFrom(readParquet(stream).pipe(unbatch(), toArray()));
    await run(
      readJsonLines(at('in.jsonl'), small).pipe(everyHundred(), toParquet(stream)),
      options,
    );
    stream.end();
    expect(await back).toEqual(rows(1000));
  });

  it('holds up no cut of a run without a store', async () => {
    const { at } = setting();
    const windows = aggregate({
      time: ({ id }) => id,
      window: { sizeMs: 1 },
      graceMs: 0,
      initial: () => 0,
      reduce: (count) => count + 1,
    });
    const spaced = concat(...rows(4).map((row) => of(row).pipe(delay(10))));
    await run(
      spaced.pipe(
        windows,
        map(({ start: id }) => ({ id })),
        toParquet(at('out.parquet')),
      ),
    );
    expect(await idsIn(at('out.parquet'))).toEqual(range(4));
  });
});
