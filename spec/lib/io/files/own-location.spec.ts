import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { OptionError, parallel, pull, run } from 'rx-sluice';
import {
  deadLetterFile,
  readCsv,
  readJsonLines,
  readParquet,
  toCsv,
  toJsonLines,
  toParquet,
} from 'rx-sluice/files';
import { lastValueFrom, retry } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { all, send } from '../../../support/files.js';
import { tempDir } from '../../../support/temp-dir.js';
import { inMemory } from './in-memory.js';

const batches = [
  [{ id: '1', text: 'é,\n' }],
  [
    { id: '2', text: '"' },
    { id: '3', text: '€' },
  ],
];
const records = batches.flat();
const EVERY_METHOD = ['read', 'size', 'seek', 'open', 'draft', 'beside'];
const refusing = () => Promise.reject(new Error('no quota'));

describe.each([
  ['csv', readCsv, toCsv],
  ['jsonl', readJsonLines, toJsonLines],
  ['parquet', readParquet, toParquet],
])("a user's location with %s", (suffix, read, write) => {
  describe.each([`a.${suffix}`, `a.${suffix}.gz`])('named %s', (name) => {
    const unzipped = name.endsWith('.gz') ? gunzipSync : (bytes) => bytes;

    it.each([[['read', 'open']], [['read', 'draft']], [EVERY_METHOD]])(
      'is replaced with what a path gets, and read again, if it has %j',
      async (methods) => {
        const files = new Map([[name, Buffer.from('old')]]);
        const [location, path] = [inMemory(files, name, methods), join(tempDir(), name)];
        await send(batches, write(location), write(path));
        expect(unzipped(files.get(name))).toEqual(unzipped(readFileSync(path)));
        expect(await all(read(location))).toEqual(records);

        await send([], write(location));
        expect(await all(read(location))).toEqual([]);
      },
    );

    it.each([[['read', 'size', 'draft']], [EVERY_METHOD]])(
      'is added to, if it has %j',
      async (methods) => {
        const location = inMemory(new Map(), name, methods);
        for (const batch of [[], ...batches])
          await send([batch], write(location, { append: true }));
        expect(await all(read(location))).toEqual(records);
      },
    );
  });

  it('tells its progress, if it has a size', async () => {
    const [location, onProgress] = [inMemory(new Map(), 'a', EVERY_METHOD), vi.fn()];
    await send(batches, write(location));
    await all(read(location, { onProgress }));
    expect(onProgress).toHaveBeenLastCalledWith(1);
  });

  it('acknowledges a draft only once it is published', async () => {
    const [files, seen] = [new Map(), []];
    const source = pull(batches, { ack: () => seen.push(files.has('a')) });
    await run(source.pipe(write(inMemory(files, 'a', ['draft']), { append: false })));
    expect(seen).toEqual([true, true]);
  });

  it.each([[['read', 'draft', 'beside']], [['read', 'size', 'draft']], [EVERY_METHOD]])(
    'keeps what earlier runs acknowledged, if it has %j',
    async (methods) => {
      const files = new Map();
      for (const batch of batches)
        await run(pull([batch], { ack: vi.fn() }).pipe(write(inMemory(files, 'a', methods))));
      const written = [...files.keys()].map((name) => all(read(inMemory(files, name, ['read']))));
      expect((await Promise.all(written)).flat()).toEqual(records);
    },
  );

  describe.each([
    ['run', run],
    ['a subscriber that retries', (pipeline) => lastValueFrom(pipeline.pipe(retry()))],
  ])('that can only be replaced, under %s,', (_, go) => {
    it.each([
      [{}, /a can only be replaced, and this source acknowledges/],
      [{ append: false }, /a is finished only when the input ends, and the source waits/],
    ])('refuses a source that waits for acknowledgements, with %j', async (options, message) => {
      const [files, ack] = [new Map(), vi.fn()];
      async function* waiting() {
        yield batches[0];
        await new Promise(() => undefined);
      }
      const source = pull(waiting, { ack, isStarved: () => true });
      const sink = write(inMemory(files, 'a', ['draft']), options);
      await expect(go(source.pipe(sink))).rejects.toThrow(message);
      expect([files.size, ack.mock.calls]).toEqual([0, []]);
    });
  });

  it('discards the draft of a run that fails', async () => {
    const [draft, ack] = [{ write: vi.fn(), publish: vi.fn(), discard: vi.fn() }, vi.fn()];
    const location = { name: 'a', draft: () => draft };
    const pipeline = pull(batches, { ack }).pipe(
      write(location, { append: false }),
      parallel(refusing),
    );
    await expect(run(pipeline)).rejects.toThrow('no quota');
    expect([draft.discard, draft.publish, ack].map(({ mock }) => mock.calls.length)).toEqual([
      1, 0, 0,
    ]);
  });

  it.each([
    ['open', { open: refusing }],
    ['write', { open: () => ({ write: refusing, close: vi.fn() }) }],
    ['draft', { draft: refusing }],
    ['publish', { draft: () => ({ write: vi.fn(), publish: refusing, discard: vi.fn() }) }],
  ])('fails the run if %s fails, and blames no record', async (_, methods) => {
    const [ack, onError] = [vi.fn(), vi.fn()];
    const pipeline = pull(batches, { ack }).pipe(
      write({ name: 'a', ...methods }, { onError, append: false }),
    );
    await expect(run(pipeline)).rejects.toMatchObject({
      name: 'FileError',
      message: 'a: it cannot be written (no quota).',
    });
    expect([ack.mock.calls, onError.mock.calls]).toEqual([[], []]);
  });

  it.each(['a', 'a.gz'])('names %s if it cannot be read', async (name) => {
    await expect(all(read(inMemory(new Map(), name, ['read'])))).rejects.toThrow(
      `${name}: it cannot be read (no such key).`,
    );
  });

  it('is refused at once if it lacks what is needed', () => {
    expect(() => read(inMemory(new Map(), 'a', ['open']))).toThrow(
      'a location with a name and read',
    );
    expect(() => write(inMemory(new Map(), 'a', ['read']))).toThrow('name and open or draft');
    expect(() => write({ open: vi.fn() })).toThrow(OptionError);
    expect(() => write(inMemory(new Map(), 'a', ['draft']), { append: true })).toThrow(
      'a location with read, size and draft',
    );
  });
});

describe("a user's location", () => {
  it('is read by ranges as Parquet, and a range that fails is not called damage', async () => {
    const location = inMemory(new Map(), 'a', EVERY_METHOD);
    await send(batches, toParquet(location));
    expect(await all(readParquet({ ...location, read: refusing }))).toEqual(records);

    const file = { ...location.seek(), close: vi.fn() };
    const read = (start, length) => (start === 4 ? refusing() : file.read(start, length));
    await expect(
      all(readParquet({ ...location, seek: () => ({ ...file, read }) })),
    ).rejects.toThrow('a: it cannot be read (no quota).');
    expect(file.close).toHaveBeenCalledOnce();
  });

  it('takes a series of Parquet files, if it has beside', async () => {
    const files = new Map();
    await send(batches, toParquet(inMemory(files, 'a.parquet', EVERY_METHOD), { rollRows: 1 }));
    const written = [...files.keys()].map((name) =>
      all(readParquet(inMemory(files, name, ['read']))),
    );
    expect(await Promise.all(written)).toEqual(batches);
    expect(() => toParquet(inMemory(files, 'a', ['draft']), { rollRows: 1 })).toThrow(
      'with beside',
    );
  });

  it('has a write that stopped halfway mended before the retry', async () => {
    const files = new Map();
    const location = inMemory(files, 'a', EVERY_METHOD);
    let writes = 0;
    function open(options) {
      const output = location.open(options);
      const tear = (bytes) => (output.write(bytes.subarray(0, 2)), refusing());
      return { ...output, write: (bytes) => (++writes === 2 ? tear(bytes) : output.write(bytes)) };
    }
    const options = { retry: { attempts: 2, delayMs: 0 } };
    await send([[{ a: 1 }], [{ a: 'x,y' }]], toCsv({ ...location, open }, options));
    expect(String(files.get('a'))).toBe('a\n1\n"x,y"\n');
  });

  it('has torn gzip zipped anew', async () => {
    const files = new Map([['a.gz', gzipSync('1\n2\n').subarray(0, -4)]]);
    await send([[3]], toJsonLines(inMemory(files, 'a.gz', EVERY_METHOD), { append: true }));
    expect(String(gunzipSync(files.get('a.gz')))).toBe('1\n2\n3\n');
  });

  it('takes dead letters', async () => {
    const location = inMemory(new Map(), 'dead.jsonl', EVERY_METHOD);
    await send([1, 2], parallel(refusing, { onError: deadLetterFile(location) }));
    expect(await all(readJsonLines(location))).toMatchObject([{ value: '1' }, { value: '2' }]);
  });
});
