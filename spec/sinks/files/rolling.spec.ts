import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { pull, run, start } from 'rx-sluice';
import {
  FileError,
  readJsonLines,
  toCsv,
  toJsonLines,
  toParquet,
  writeWith,
} from 'rx-sluice/files';
import { concat, firstValueFrom, identity, NEVER, of, Subject, tap } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import {
  cutShort,
  cutting,
  range,
  recordsIn,
  rows,
  setting,
  sinkOf,
  writeInput,
} from '../../lib/io/files/in-commits.js';
import { inMemory } from '../../lib/io/files/in-memory.js';
import { send } from '../../support/files.js';
import { tempDir } from '../../support/temp-dir.js';

const filesUnder = (dir) =>
  readdirSync(dir, { recursive: true })
    .filter((name) => statSync(join(dir, name)).isFile())
    .sort();

const idsOf = async (dir, name) => (await recordsIn(join(dir, name))).map(({ id }) => Number(id));

/** The ids in each folder below `dir`, in the order of its files. */
async function idsByFolder(dir) {
  const folders = {};
  for (const name of filesUnder(dir))
    (folders[dirname(name)] ??= []).push(...(await idsOf(dir, name)));
  return folders;
}

const inTens = (records) =>
  range(records.length / 10).map((at) => records.slice(10 * at, 10 * at + 10));

describe.each(['csv', 'jsonl.gz', 'parquet'])('%s', (format) => {
  const write = (dir, options) => sinkOf(`.${format}`)(join(dir, `part.${format}`), options);

  it('rolls into files that can each be read', async () => {
    const dir = tempDir();
    await send(inTens(rows(50)), write(dir, { rollRows: 20 }));
    const names = filesUnder(dir);
    expect(await Promise.all(names.map((name) => idsOf(dir, name)))).toEqual([
      range(20),
      range(20, 20),
      range(10, 40),
    ]);
    for (const name of names) expect(name).toMatch(new RegExp(`^part-\\d{8}T.*\\.${format}$`));
  });

  it('keeps the order within each partition, and leaves no other file', async () => {
    const days = fc.array(fc.array(fc.nat(4), { maxLength: 9 }), { maxLength: 6 });
    const rollRows = fc.option(fc.integer({ min: 1, max: 6 }), { nil: undefined });
    const property = fc.asyncProperty(days, rollRows, async (batches, rollRows) => {
      const dir = join(tempDir(), 'made');
      const expected = {};
      let id = 0;
      const recordOf = (day) => ((expected[`day=${day}`] ??= []).push(id), { id: id++, day });
      const input = [[recordOf(0)], ...batches.map((one) => one.map(recordOf))];
      await send(input, write(dir, { partitionBy: 'day', rollRows }));
      expect(await idsByFolder(dir)).toEqual(expected);
    });
    await fc.assert(property, { numRuns: 8 });
  });

  it('rejects the bad records of a batch, and writes each of the others once', async () => {
    const dir = tempDir();
    const letters = [];
    const records = [...rows(20), { id: 20, key: 1, odd: new Map() }, { id: 21, key: [] }, 22];
    const passed = [];
    await send(
      [records],
      write(dir, { partitionBy: 'key', onError: ({ value }) => letters.push(value) }),
      tap((batch) => passed.push(...batch)),
    );
    expect([letters, passed]).toEqual([records.slice(20), rows(20)]);
    expect(Object.values(await idsByFolder(dir)).flat()).toHaveLength(20);
  });
});

describe("a partition's folder", () => {
  const foldersOf = async (records, partitionBy) => {
    const dir = tempDir();
    await send([records], toJsonLines(join(dir, 'out/part.jsonl'), { partitionBy }));
    return filesUnder(dir).map(dirname);
  };

  it.each([
    ['2026-03-04', '2026-03-04'],
    ['../../up', '..%2F..%2Fup'],
    ['..', '.%2E'],
    ['a\\b:c=d%20 *\n\0', 'a%5Cb%3Ac%3Dd%2520%20%2A%0A%00'],
    ['Kraków', 'Kraków'],
    ['', ''],
    [null, '__HIVE_DEFAULT_PARTITION__'],
    ['__HIVE_DEFAULT_PARTITION__', '%5F_HIVE_DEFAULT_PARTITION__'],
    [2n ** 64n, '18446744073709551616'],
    [new Date(0), '1970-01-01T00%3A00%3A00.000Z'],
  ])('spells %o as %s', async (day, spelled) => {
    expect(await foldersOf([{ day }], 'day')).toEqual([`out/day=${spelled}`]);
  });

  it('is one name, which gives the value back, whatever that is', async () => {
    const value = fc.string({
      unit: fc.oneof(
        fc.constantFrom(...'./\\%='),
        fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
      ),
      maxLength: 12,
    });
    const property = fc.asyncProperty(value, async (day) => {
      const [folder] = await foldersOf([{ day }], 'day');
      expect(folder).toMatch(/^out\/day=[^/\\]*$/);
      expect(decodeURIComponent(folder.slice('out/day='.length))).toBe(day);
    });
    await fc.assert(property, { numRuns: 30 });
  });

  it('nests, by fields or by a function', async () => {
    const record = { at: '2026-03-04T09:30Z', shop: 7 };
    expect(await foldersOf([record], ['shop', 'gone'])).toEqual([
      'out/shop=7/gone=__HIVE_DEFAULT_PARTITION__',
    ]);
    expect(await foldersOf([record], ({ at }) => ({ day: at.slice(0, 10), 'a/b': 1 }))).toEqual([
      'out/day=2026-03-04/a%2Fb=1',
    ]);
  });

  it.each([
    ['day', { day: {} }, /partition 'day' takes text, .* but got an object/],
    ['day', { day: 'x'.repeat(252) }, /partition 'day' is too long/],
    [({ day }) => day, { day: 'x' }, /partitionBy must give an object/],
    [() => ({ _day: 1 }), {}, /no name that begins with/],
  ])('is refused for %o of %o', async (partitionBy, record, message) => {
    await expect(foldersOf([record], partitionBy)).rejects.toThrow(message);
  });
});

it.each([
  [() => toCsv('a.csv', { partitionBy: '_day' }), /partitionBy takes/],
  [() => toCsv('a.csv', { rollMs: 5, append: true }), /Leave out append/],
  [() => toParquet('a.parquet', { partitionBy: 'day', append: false }), /Leave out append/],
  [() => toJsonLines(process.stdout, { partitionBy: 'day' }), /need a path/],
])('refuses options that do not go together: %s', (make, message) => {
  expect(make).toThrow(message);
});

describe('a second run into partitions', () => {
  const write = (dir, options) =>
    toJsonLines(join(dir, 'part.jsonl'), { partitionBy: ['key', 'id'], ...options });
  const idsUnder = async (dir) =>
    Object.values(await idsByFolder(dir))
      .flat()
      .sort((one, other) => one - other);

  it('is refused before it writes, whatever onError says', async () => {
    const dir = tempDir();
    await send([rows(2)], write(dir));
    const again = send([rows(3).reverse()], write(dir, { onError: 'skip' }));
    await expect(again).rejects.toThrow(/files of an earlier run, such as .*key=.*set newFile/);
    expect(await idsUnder(dir)).toEqual([0, 1]);
  });

  it('adds with newFile, behind a source that acknowledges, or under another name', async () => {
    const dir = tempDir();
    await send([rows(1)], write(dir));
    await send([rows(1, 1)], write(dir, { newFile: true }));
    await run(pull([rows(1, 2)], { ack: () => undefined }).pipe(write(dir)));
    await send([rows(1, 3)], toJsonLines(join(dir, 'other.jsonl'), { partitionBy: 'key' }));
    expect(await idsUnder(dir)).toEqual(range(4));
  });

  it.each(['drain', 'error'])(
    'with a store goes on after a %s, but not after the end',
    async (how) => {
      const { at, options } = setting();
      await writeInput(at('in.jsonl'), rows(60));
      const make = (stop = identity) =>
        readJsonLines(at('in.jsonl'), { batchSize: 2 }).pipe(
          stop,
          cutting(({ id }) => id % 10 === 5),
          write(at('out'), { partitionBy: () => ({ all: 1 }) }),
        );
      await cutShort(make, options, how, 30);
      await run(make(), options);
      await expect(run(make(), options)).rejects.toThrow('files of an earlier run');
      expect(await idsUnder(at('out'))).toEqual(range(60));
    },
  );
});

it('rolls a format of your own by size, in a location of your own', async () => {
  const files = new Map();
  const codec = { encoder: () => ({ encode: (words) => words.join(''), finish: () => '.' }) };
  const target = inMemory(files, 'out/words.txt', ['draft', 'beside']);
  const partitionBy = (word) => ({ length: word.length });
  await send(
    [['ab', 'c'], ['de'], ['fg']],
    writeWith(codec, target, { rollBytes: 4, partitionBy }),
  );
  expect([...files].map(([name, bytes]) => `${dirname(name)} ${bytes}`).sort()).toEqual([
    'out/length=1 c.',
    'out/length=2 abde.',
    'out/length=2 fg.',
  ]);
});

it('finishes the files of all partitions at rollMs', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
  const files = new Map();
  const target = inMemory(files, 'part.jsonl', ['draft', 'beside']);
  const passed = new Subject();
  const sink = toJsonLines(target, { partitionBy: 'key', rollMs: 60_000 });
  const handle = start(concat(of(rows(3)), NEVER).pipe(sink, tap(passed)));
  await firstValueFrom(passed);
  await vi.advanceTimersByTimeAsync(59_999);
  expect(files.size).toBe(0);
  await vi.advanceTimersByTimeAsync(1);
  expect(files.size).toBe(3);
  handle.abort();
  await expect(handle.done).rejects.toThrow(/abort/i);
});

it('acknowledges a batch only once the files of all its partitions can be read', async () => {
  const dir = tempDir();
  const seen = [];
  const ack = (batch) => {
    const names = filesUnder(dir).filter((name) => !name.includes('.partial-'));
    const text = names.map((name) => readFileSync(join(dir, name), 'utf8')).join('');
    seen.push(batch.every(({ id }) => text.includes(`"id":${id},`)));
  };
  const sink = toJsonLines(join(dir, 'part.jsonl'), { partitionBy: 'key', rollRows: 4 });
  await run(pull(inTens(rows(60)), { ack }).pipe(sink));
  expect(seen).toEqual(range(6).map(() => true));
});

it('acknowledges nothing of a batch if one of its files fails, and leaves no draft', async () => {
  const [files, discarded, ack] = [new Map(), [], vi.fn()];
  const at = (name) => ({
    name,
    beside: at,
    draft: () => ({
      write: () => undefined,
      publish() {
        if (name.includes('key=2')) throw new Error('no room');
        files.set(name, true);
      },
      discard: () => discarded.push(dirname(name)),
    }),
  });
  const running = run(pull([rows(3)], { ack }).pipe(toJsonLines(at('a'), { partitionBy: 'key' })));
  await expect(running).rejects.toThrow(FileError);
  await expect(running).rejects.toThrow(/^key=2\/a-.*no room/);
  expect([ack.mock.calls, files.size, discarded]).toEqual([[], 2, ['key=2']]);
});

it('writes out Parquet as row groups when partitions hold too much, and keeps their files', async () => {
  const dir = tempDir();
  const text = 'x'.repeat(2 ** 20);
  const batches = range(80).map((id) => [{ id, key: id % 16, text }]);
  await send(batches, toParquet(join(dir, 'a.parquet'), { partitionBy: 'key' }));
  expect(filesUnder(dir)).toHaveLength(16);
  expect((await idsByFolder(dir))['key=1']).toEqual([1, 17, 33, 49, 65]);
});

it('holds a bounded number of files and bytes, however many partitions there are', async () => {
  const count = { open: 0, mostOpen: 0, held: 0, mostHeld: 0, stored: 0 };
  const at = (name) => ({
    name,
    beside: at,
    draft() {
      count.mostOpen = Math.max(count.mostOpen, ++count.open);
      return {
        heldBytes: 0,
        write(bytes) {
          this.heldBytes += bytes.length;
          count.mostHeld = Math.max(count.mostHeld, (count.held += bytes.length));
        },
        publish() {
          count.open--;
          count.held -= this.heldBytes;
          count.stored += this.heldBytes;
        },
        discard: () => undefined,
      };
    },
  });
  const megabyte = new Uint8Array(2 ** 20);
  const codec = { encoder: () => ({ encode: ([{ id }]) => (id < 6000 ? 'x' : megabyte) }) };
  await send([rows(6200)], writeWith(codec, at('a'), { partitionBy: 'id' }));
  expect(count.mostOpen).toBeLessThanOrEqual(4097);
  expect(count.mostHeld).toBeLessThanOrEqual(65 * 2 ** 20);
  expect(count).toMatchObject({ open: 0, stored: 6000 + 200 * 2 ** 20 });
});
