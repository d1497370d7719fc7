import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { constants, createGzip, gunzipSync } from 'node:zlib';
import { parallel, pull, run, start } from 'rx-sluice';
import { deadLetterFile, readJsonLines, toCsv, toJsonLines, toParquet } from 'rx-sluice/files';
import { retry, throwError } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { all, send } from '../../support/files.js';
import { tempDir, tempFile } from '../../support/temp-dir.js';

const textOf = (path) => readFileSync(path, 'utf8');

describe('a file', () => {
  it('is replaced, emptied by an empty input, and kept by a run that fails first', async () => {
    const path = tempFile('a.jsonl', 'old\n');
    await expect(run(throwError(() => new Error('no')).pipe(toJsonLines(path)))).rejects.toThrow(
      'no',
    );
    expect(textOf(path)).toBe('old\n');
    await send([[{ id: 2n ** 64n }]], toJsonLines(pathToFileURL(path)));
    expect(textOf(path)).toBe('{"id":18446744073709551616}\n');
    await send([], toJsonLines(path));
    expect(textOf(path)).toBe('');
  });

  it.each([
    [toJsonLines, '{"id":1}\n{"id":2}\n'],
    [toCsv, 'id\n1\n2\n'],
  ])('keeps what was acknowledged through retry()', async (write, text) => {
    const path = tempFile('a', 'old\n');
    let ack;
    const acknowledged = new Promise((resolve) => (ack = resolve));
    async function* first() {
      yield [{ id: 1 }];
      await acknowledged;
      throw new Error('lost');
    }
    const inputs = [first(), [[{ id: 2 }]]];
    await run(pull(() => inputs.shift(), { ack }).pipe(write(path, { append: false }), retry(1)));
    expect(textOf(path)).toBe(text);
  });

  it('is left alone if it only claims to be zipped', async () => {
    const path = tempFile('a.gz', 'plain\n');
    await expect(send([[1]], toJsonLines(path, { append: true }))).rejects.toThrow(
      /not a whole gzip/,
    );
    expect(textOf(path)).toBe('plain\n');
  });
});

describe.each(Object.entries({ toJsonLines, toCsv, toParquet }))('%s', (_kind, write) => {
  it.each([
    ['a missing folder', () => join(tempDir(), 'none', 'a'), /none.a: its folder does not exist/],
    [
      'a failing stream',
      () => new Writable({ write: (_a, _b, done) => done(new Error('full')) }),
      /full/,
    ],
    ['a destroyed stream', () => new Writable().destroy(), /cannot be written/],
  ])('fails on %s, and neither skips nor acknowledges', async (_name, target, message) => {
    const [ack, onError] = [vi.fn(), vi.fn()];
    const pipeline = pull([[{ id: 1 }, { id: 2 }]], { ack }).pipe(write(target(), { onError }));
    await expect(run(pipeline)).rejects.toThrow(message);
    expect([ack.mock.calls, onError.mock.calls]).toEqual([[], []]);
  });

  it('leaves a stream open, and as it found it', async () => {
    const stream = new Writable({ write: (_chunk, _encoding, done) => done() });
    await send([[{ id: 1 }]], write(stream));
    expect([stream.writable, stream.listenerCount('error')]).toEqual([true, 0]);
  });

  it('can be aborted while a stream is stuck', async () => {
    const ack = vi.fn();
    const stream = new Writable({ write: () => handle.abort() });
    const rowGroup = Array(10_000).fill({ id: 1 });
    const handle = start(pull([rowGroup], { ack }).pipe(write(stream)));
    await expect(handle.done).rejects.toThrow(/abort/i);
    expect(ack).not.toHaveBeenCalled();
  });
});

it('acknowledges a record only once it has left a compressor', async () => {
  const [gzip, chunks, seen] = [createGzip(), [], []];
  gzip.on('data', (chunk) => chunks.push(chunk));
  const ack = () => {
    const text = gunzipSync(Buffer.concat(chunks), { finishFlush: constants.Z_SYNC_FLUSH });
    seen.push(String(text));
  };
  await run(pull([[{ id: 1 }]], { ack }).pipe(toJsonLines(gzip)));
  expect(seen).toEqual(['{"id":1}\n']);
});

describe('deadLetterFile', () => {
  it('makes no file until there is a letter', () => {
    const path = join(tempDir(), 'dead.jsonl');
    deadLetterFile(path);
    expect(existsSync(path)).toBe(false);
  });

  it('appends whole letters from concurrent handlers, after a torn one', async () => {
    const path = tempFile('dead.jsonl', '{"version":1,"fail');
    const fail = (id) => Promise.reject(new RangeError(`no ${id}`));
    await send([1, 2, 3], parallel(fail, { name: 'check', onError: deadLetterFile(path) }));
    expect(await all(readJsonLines(path))).toMatchObject(
      [1, 2, 3].map((id) => ({
        version: 1,
        stage: 'check',
        errorMessage: `no ${id}`,
        value: `${id}`,
      })),
    );
  });
});
