import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { PartialWriteError, pull, queue, run, sequential, sink } from 'rx-sluice';
import { readCsv, readJsonLines, readParquet } from 'rx-sluice/files';
import { deadLetterFile, toCsv, toJsonLines, toParquet } from 'rx-sluice/files';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { CheckStore } from '../../../lib/apps/testing/check-store.js';
import { all, parquetFilesIn, send } from '../../support/files.js';
import { tempDir } from '../../support/temp-dir.js';

const rows = (from, length) => Array.from({ length }, (_, at) => ({ id: `row ${from + at}` }));
const acknowledging = (batches, write) => run(pull(batches, { ack: vi.fn() }).pipe(write));

describe.each([
  ['a.csv', readCsv, toCsv],
  ['a.csv.gz', readCsv, toCsv],
  ['a.jsonl', readJsonLines, toJsonLines],
  ['a.jsonl.gz', readJsonLines, toJsonLines],
  ['a.parquet', readParquet, toParquet],
  ['a.parquet.gz', readParquet, toParquet],
])('behind a source that acknowledges, %s', (name, read, write) => {
  it('keeps what each earlier run wrote, also through a run with no record', async () => {
    const path = join(tempDir(), name);
    for (const batches of [[], [rows(0, 1000)], [], [rows(1000, 5)], [[]], [rows(1005, 1)]])
      await acknowledging(batches, write(path));
    expect(await all(read(path))).toEqual(rows(0, 1006));
    expect(readdirSync(dirname(path)).filter((file) => file.startsWith('.'))).toEqual([]);
  });

  it('is replaced if append is false', async () => {
    const path = join(tempDir(), name);
    for (const from of [0, 1]) await acknowledging([rows(from, 1)], write(path, { append: false }));
    expect(await all(read(path))).toEqual(rows(1, 1));
  });
});

describe('a file that grows', () => {
  async function spyOnSync() {
    const handle = await open(import.meta.filename);
    await handle.close();
    return vi.spyOn(Object.getPrototypeOf(handle), 'datasync');
  }

  it('of dead letters is synced before their records are acknowledged, and only then', async () => {
    const events = [];
    (await spyOnSync()).mockImplementation(async () => void events.push('synced'));
    const onError = deadLetterFile(join(tempDir(), 'letters'));
    const reject = sequential(() => Promise.reject(new Error('bad')), { onError });
    await run(pull([1]).pipe(reject));
    await run(pull([2], { ack: () => void events.push('acknowledged') }).pipe(reject));
    expect(events).toEqual(['synced', 'acknowledged']);
  });

  it('of dead letters is synced for a queue too', async () => {
    const sync = await spyOnSync();
    const keep = deadLetterFile(join(tempDir(), 'letters'));
    let onKept;
    const wasKept = new Promise((resolve) => (onKept = resolve));
    const onError = (letter) => keep(letter).then(() => onKept(sync.mock.calls.length));
    await run(
      pull(rows(0, 10), { ack: vi.fn() }).pipe(
        queue({ capacity: 1, overflow: 'error', onError }),
        sequential(() => wasKept, { prefetch: 1 }),
      ),
    );
    expect(await wasKept).toBe(1);
  });

  it('of dead letters is synced once for the letters of a batch', async () => {
    const [path, events] = [join(tempDir(), 'letters'), []];
    const count = () => readFileSync(path, 'utf8').trim().split('\n').length;
    (await spyOnSync()).mockImplementation(async () => void events.push(count()));
    const refuse = (batch) =>
      Promise.reject(new PartialWriteError(new Map(batch.map((_, at) => [at, 'bad']))));
    const source = pull([rows(0, 20)], { ack: () => void events.push('acknowledged') });
    await run(source.pipe(sink(refuse, { onError: deadLetterFile(path) })));
    expect(events).toEqual([20, 'acknowledged']);
  });

  it('of dead letters is synced in a run whose store will pass the record', async () => {
    const [dir, sync] = [tempDir(), await spyOnSync()];
    writeFileSync(join(dir, 'in.jsonl'), '{}\nbad\n');
    const onError = deadLetterFile(join(dir, 'letters'));
    await run(readJsonLines(join(dir, 'in.jsonl'), { onError }), { state: new CheckStore().state });
    expect(sync).toHaveBeenCalledOnce();
  });

  it.each([toCsv, toJsonLines])('is synced before a record is acknowledged', async (write) => {
    const path = join(tempDir(), 'a');
    let synced = '';
    (await spyOnSync()).mockImplementation(async () => {
      const text = readFileSync(path, 'utf8');
      await new Promise(setImmediate);
      synced = text;
    });
    const wereSafe = [];
    const ack = ({ id }) => wereSafe.push(synced.includes(id));
    await run(pull(rows(10, 50), { ack }).pipe(write(path)));
    expect(wereSafe).toEqual(Array(50).fill(true));
  });

  it('fails the run, and acknowledges nothing, if a sync fails', async () => {
    (await spyOnSync()).mockRejectedValue(new Error('the disk has gone'));
    const ack = vi.fn();
    const done = run(pull(rows(0, 3), { ack }).pipe(toJsonLines(join(tempDir(), 'a'))));
    await expect(done).rejects.toThrow('the disk has gone');
    expect(ack).not.toHaveBeenCalled();
  });

  it('is not synced if nothing is acknowledged', async () => {
    const sync = await spyOnSync();
    await send(rows(0, 3), toJsonLines(join(tempDir(), 'a')));
    expect(sync).not.toHaveBeenCalled();
  });
});

it("a finished file's name is synced before its records are acknowledged", async () => {
  const [path, events] = [join(tempDir(), 'a.parquet'), []];
  const handle = await open(import.meta.filename);
  await handle.close();
  vi.spyOn(Object.getPrototypeOf(handle), 'sync').mockImplementation(async function () {
    if ((await this.stat()).isDirectory())
      events.push((await parquetFilesIn(dirname(path))).length);
  });
  const ack = () => void events.push('acknowledged');
  await run(pull([rows(0, 1)], { ack }).pipe(toParquet(path)));
  expect(events).toEqual([1, 'acknowledged']);
});

it('a stream gets its header behind a source that acknowledges', async () => {
  const stream = new PassThrough();
  await acknowledging([rows(0, 1)], toCsv(stream));
  expect(await text(stream.end())).toBe('id\nrow 0\n');
});

describe('toParquet behind a source that acknowledges', () => {
  /** Gives each batch only once the last is acknowledged, and notes what the path held then. */
  async function inTurns(
    batches,
    { path = join(tempDir(), 'a.parquet'), isStarved, onPassed, options },
  ) {
    const held = [];
    let onAck;
    async function* input() {
      for (const batch of batches) {
        const acknowledged = new Promise((resolve) => (onAck = resolve));
        yield batch;
        await acknowledged;
      }
    }
    async function ack() {
      held.push((await all(readParquet(path))).length);
      onAck();
    }
    await run(
      pull(input, { ack, isStarved }).pipe(toParquet(path, options), sink(onPassed ?? vi.fn())),
    );
    return held;
  }

  it('finishes a file when the source is starved', async () => {
    expect(await inTurns([rows(0, 2), rows(2, 1)], { isStarved: () => true })).toEqual([2, 3]);
  });

  it.each([
    ['rows', () => rows(0, 50_000)],
    ['bytes', () => Array.from({ length: 17 }, (_, id) => ({ id, text: 'x'.repeat(2 ** 20) }))],
  ])(
    'finishes a file that has enough %s',
    async (_, make) => {
      const batch = make();
      expect(await inTurns([batch], { options: { rollMs: 3_600_000 } })).toEqual([batch.length]);
    },
    30_000,
  );

  it('finishes a file after ten seconds', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'], shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const onPassed = () => void vi.advanceTimersByTime(10_000);
    expect(await inTurns([rows(0, 2), rows(2, 1)], { onPassed })).toEqual([2, 3]);
  });

  it('leaves a file at the path only while that is the whole result', async () => {
    const path = join(tempDir(), 'a.parquet');
    await acknowledging([rows(0, 2), rows(2, 1)], toParquet(path));
    expect(readdirSync(dirname(path))).toEqual(['a.parquet']);
    await acknowledging([rows(3, 1)], toParquet(path));
    expect(existsSync(path)).toBe(false);
    expect(await parquetFilesIn(dirname(path))).toEqual([rows(0, 3), rows(3, 1)]);
  });

  it('loses nothing when several write to one path', async () => {
    const path = join(tempDir(), 'a.parquet');
    await Promise.all([0, 1, 2, 3].map((id) => acknowledging([rows(id, 1)], toParquet(path))));
    expect((await all(readParquet(path))).map(({ id }) => id).sort()).toEqual(
      rows(0, 4).map(({ id }) => id),
    );
  });
});

it("readParquet takes no other file for a part of a path's series", async () => {
  const dir = tempDir();
  for (const [id, name] of ['a.parquet', 'a-b.parquet', 'a.parquet.gz', 'b.parquet'].entries())
    await send([rows(id, 1)], toParquet(join(dir, name), { newFile: true }));
  await send([rows(9, 1)], toParquet(join(dir, 'a-2024.parquet')));
  expect(await all(readParquet(join(dir, 'a.parquet')))).toEqual(rows(0, 1));
});
