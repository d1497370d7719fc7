import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { parquetMetadata } from 'hyparquet';
import { pull, run, sink, start } from 'rx-sluice';
import { readParquet, toParquet } from 'rx-sluice/files';
import { catchError, EMPTY, lastValueFrom, repeat, retry, take } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { all, parquetFilesIn, send } from '../../support/files.js';
import { tempDir, tempFile } from '../../support/temp-dir.js';

const batchOf = (...ids) => ids.map((id) => ({ id }));
const newPath = (name = 'a.parquet') => join(tempDir(), name);

/** Sends one batch through `write`, and awaits `then` once that has been passed on. */
function afterOneBatch(then, write, options = {}) {
  let onPassed;
  async function* input() {
    const passed = new Promise((resolve) => (onPassed = resolve));
    yield batchOf(2);
    await passed;
    await then();
  }
  return pull(input, options).pipe(
    write,
    sink(() => onPassed()),
  );
}

describe('toParquet', () => {
  it.each(['a.parquet', 'a.parquet.gz'])('keeps every kind of value in %s', async (name) => {
    const full = {
      s: 'é',
      b: false,
      n: 1,
      i: -(2n ** 63n),
      t: new Date(-1),
      y: Uint8Array.of(255),
      j: { big: [2n ** 70n] },
      ['__proto__']: 'p',
    };
    const empty = Object.fromEntries(Object.keys(full).map((column) => [column, null]));
    const path = newPath(name);
    await send([[{}, full], [{ ...full, n: 1.5, j: 'text' }]], toParquet(path));
    expect(await all(readParquet(path))).toMatchObject([
      empty,
      full,
      { ...full, n: 1.5, j: 'text' },
    ]);
  });

  it('cuts row groups at rowGroupSize, whatever the batches', async () => {
    const path = newPath();
    await send([batchOf(1), batchOf(2, 3, 4, 5)], toParquet(path, { rowGroupSize: 2 }));
    const { row_groups } = parquetMetadata(new Uint8Array(readFileSync(path)).buffer);
    expect(row_groups.map(({ num_rows }) => num_rows)).toEqual([2n, 2n, 1n]);
  });

  it('sets aside the records that do not fit, and rounds none', async () => {
    const misfits = [...batchOf(1.5, 2 ** 31, '3x'), { other: 1 }, 7];
    const [path, bad] = [newPath(), []];
    const options = { columns: { id: 'int32' }, onError: ({ value }) => bad.push(value) };
    await send([[{ id: 1 }, ...misfits, { id: 2n }]], toParquet(path, options));
    expect([await all(readParquet(path)), bad]).toEqual([batchOf(1, 2), misfits]);
  });

  it.each([{}, { columns: { id: 'double' } }])(
    'writes an empty input as a file of no rows',
    async (options) => {
      const path = tempFile('a.parquet', 'old');
      await send([], toParquet(path, options));
      expect(await all(readParquet(path))).toEqual([]);
    },
  );

  it('leaves the old file, and acknowledges nothing, until the new one is whole', async () => {
    const [path, ack, seen] = [tempFile('a.parquet', 'old'), vi.fn(), []];
    let onPassed;
    async function* input() {
      const passed = new Promise((resolve) => (onPassed = resolve));
      yield batchOf(1, 2);
      await passed;
      seen.push(readFileSync(path, 'utf8'), ack.mock.calls.length);
    }
    await run(
      pull(input, { ack }).pipe(
        toParquet(path, { rowGroupSize: 1, append: false }),
        sink(() => onPassed()),
      ),
    );
    expect([seen, ack.mock.calls.length]).toEqual([['old', 0], 1]);
    expect(await parquetFilesIn(dirname(path))).toEqual([batchOf(1, 2)]);
  });

  it('rolls by rows into files that sort in order', async () => {
    const dir = tempDir();
    await send(
      [1, 2, 3, 4, 5].map((id) => batchOf(id)),
      toParquet(join(dir, 'a.parquet'), { rollRows: 2 }),
    );
    expect(await parquetFilesIn(dir)).toEqual([batchOf(1, 2), batchOf(3, 4), batchOf(5)]);
    for (const name of readdirSync(dir))
      expect(name).toMatch(/^a-\d{8}T\d{9}Z-\d{6}-\w{8}\.parquet$/);
  });

  it('rolls by time for a source that waits for its acknowledgement', async () => {
    const dir = tempDir();
    let onAck;
    async function* input() {
      for (const id of [1, 2]) {
        const acknowledged = new Promise((resolve) => (onAck = resolve));
        yield batchOf(id);
        await acknowledged;
      }
    }
    await run(pull(input, { ack: () => onAck() }).pipe(toParquet(join(dir, 'a'), { rollMs: 1 })));
    expect(await parquetFilesIn(dir)).toEqual([batchOf(1), batchOf(2)]);
  });

  it('replaces no file on a second subscription, or with newFile', async () => {
    const path = newPath();
    await send([batchOf(1)], toParquet(path), repeat(2));
    await send([batchOf(2)], toParquet(path, { newFile: true }));
    expect(
      (await parquetFilesIn(dirname(path)))
        .flat()
        .map(({ id }) => id)
        .sort(),
    ).toEqual([1, 1, 2]);
  });

  it('stores what it passed on when it is cut short', async () => {
    const path = newPath();
    await send([batchOf(1), batchOf(2)], toParquet(path), take(1));
    expect(await all(readParquet(path))).toContainEqual({ id: 1 });
  });

  const boom = () => Promise.reject(new Error('boom'));
  const never = () => new Promise(() => undefined);

  it.each([
    ['its source fails', (path, input) => run(input(boom, toParquet(path)))],
    ['a later stage fails', (path, input) => run(input(never, toParquet(path)).pipe(sink(boom)))],
    ['a record does not fit', (path) => send([batchOf(2), batchOf('x')], toParquet(path))],
    [
      'a record does not fit, and the error is caught',
      (path) =>
        send(
          [batchOf(2), batchOf('x')],
          toParquet(path),
          catchError(() => EMPTY),
        ).then(boom),
    ],
    [
      'the run is aborted',
      (path, input) => {
        const handle = start(input(async () => handle.abort(), toParquet(path)));
        return handle.done;
      },
    ],
  ])('keeps an older file, and acknowledges nothing, when %s', async (_, fail) => {
    const [path, ack] = [newPath(), vi.fn()];
    await send([batchOf(1)], toParquet(path));
    await expect(
      fail(path, (then, write) => afterOneBatch(then, write, { ack })),
    ).rejects.toThrow();
    expect(await all(readParquet(path))).toEqual(batchOf(1));
    expect(readdirSync(dirname(path))).toEqual(['a.parquet']);
    expect(ack).not.toHaveBeenCalled();
  });

  it('writes the path itself when retry() starts over', async () => {
    const path = newPath();
    const then = vi.fn().mockImplementationOnce(boom);
    await lastValueFrom(afterOneBatch(then, toParquet(path)).pipe(retry(1)));
    expect(await parquetFilesIn(dirname(path))).toEqual([batchOf(2)]);
    expect(readdirSync(dirname(path))).toEqual(['a.parquet']);
  });

  it('fails, and acknowledges nothing, if the file cannot be finished', async () => {
    const [dir, ack] = [tempDir(), vi.fn()];
    let onPassed;
    async function* input() {
      const passed = new Promise((resolve) => (onPassed = resolve));
      yield batchOf(1);
      await passed;
      rmSync(dir, { recursive: true });
    }
    const pipeline = pull(input, { ack }).pipe(
      toParquet(join(dir, 'a')),
      sink(() => onPassed()),
    );
    await expect(run(pipeline)).rejects.toThrow(/folder does not exist/);
    expect(ack).not.toHaveBeenCalled();
  });

  it('writes one file to a stream, and refuses a second', async () => {
    const stream = new PassThrough();
    const bytes = buffer(stream);
    await expect(send([batchOf(1)], toParquet(stream), repeat(2))).rejects.toThrow(
      /takes one file/,
    );
    stream.end();
    expect(await all(readParquet([await bytes]))).toEqual(batchOf(1));
    expect(() => toParquet(stream, { rollMs: 1 })).toThrow(/need a path/);
  });
});
