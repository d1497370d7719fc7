import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { discard, OptionError, run, sink, start } from 'rx-sluice';
import { readCsv } from 'rx-sluice/files';
import { firstValueFrom } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { batchesOf, parse, recordsOf } from '../../../sources/csv/read.js';
import { tempDir, tempFile } from '../../../support/temp-dir.js';

const content = 'a,b\n1,€\n';
const records = [{ a: '1', b: '€' }];

describe('a file source reads', () => {
  it.each([
    ['a path', () => tempFile('a.csv', content)],
    ['a file: URL', () => pathToFileURL(tempFile('a b.csv', content))],
    ['a gzip file', () => tempFile('a.csv.GZ', gzipSync(content))],
    ['a Node stream', () => createReadStream(tempFile('a.csv', content))],
    ['a stream of text', () => Readable.from(['\uFEFFa,', 'b\n1,€'])],
    ['a web stream', () => new Blob([content]).stream()],
    ['a function that makes a stream', () => () => Readable.from([content])],
  ])('%s', async (_, input) => {
    expect(await recordsOf(input())).toEqual(records);
  });

  it.each([
    ['windows-1252', Buffer.from('a,b\n1,\x80\n', 'latin1')],
    ['utf-16le', Buffer.from(`\uFEFF${content}`, 'utf16le')],
  ])('%s', async (encoding, bytes) => {
    expect(await parse(bytes, { encoding })).toEqual(records);
  });
});

describe('a file source', () => {
  it('emits batches of exactly batchSize, in order, under one name in the stats', async () => {
    const ids = Array.from({ length: 25_000 }, (_, id) => String(id));
    const path = tempFile('a.csv', `id,b\n${ids.map((id) => `${id},text\n`).join('')}`);
    const batches = await batchesOf(path, { batchSize: 7000 });
    expect(batches.map((batch) => batch.length)).toEqual([7000, 7000, 7000, 4000]);
    expect(batches.flat().map(({ id }) => id)).toEqual(ids);
    const { stages } = await run(readCsv(path).pipe(discard()));
    expect(stages.map(({ name, emitted }) => [name, emitted])).toEqual([
      ['readCsv', 25],
      ['discard', 25],
    ]);
  });

  it('stops reading while the sink is busy (rule 1)', async () => {
    let rows = 0;
    function* endless() {
      for (; ; rows += 100) yield '1,2\n'.repeat(100);
    }
    const stuck = sink(() => new Promise(() => undefined));
    const handle = start(readCsv(endless, { columns: ['a', 'b'], batchSize: 100 }).pipe(stuck));
    for (let turn = 0; turn < 100; turn++) await nextTurn();
    handle.abort();
    expect(rows).toBeGreaterThan(0);
    expect(rows).toBeLessThanOrEqual(1000);
  });

  it('flushes a quiet stream, and closes it when unsubscribed (rule 7)', async () => {
    const stream = new PassThrough();
    stream.write(content);
    expect(await firstValueFrom(readCsv(stream, { flushMs: 1 }))).toEqual(records);
    expect(stream.destroyed).toBe(true);
  });

  it('closes a stream that it never read (rule 7)', async () => {
    const stream = new PassThrough();
    start(readCsv(stream)).abort();
    await once(stream, 'close');
    expect(stream.destroyed).toBe(true);
  });

  it('passes on the whole rows of an open stream when drained (rule 6)', async () => {
    const stream = new PassThrough();
    stream.write(`${content}2,cut sho`);
    const written = [];
    const handle = start(readCsv(stream, { flushMs: null }).pipe(sink((b) => written.push(...b))));
    while (handle.stats().stages[0].received === 0) await nextTurn();
    await handle.drain();
    expect(written).toEqual(records);
  });

  it('reads a path for each subscription, but a stream only once (rule 9)', async () => {
    const file = readCsv(tempFile('a.csv', content));
    expect([await firstValueFrom(file), await firstValueFrom(file)]).toEqual([records, records]);
    const stream = readCsv(Readable.from([content]));
    await run(stream);
    await expect(run(stream)).rejects.toThrow('can be read only once');
  });

  it.each([
    [() => join(tempDir(), 'a.csv'), 'there is no such file'],
    [() => join(tempDir(), 'a.csv.gz'), 'there is no such file'],
    [() => tempDir(), 'this is a folder'],
    [() => tempFile('a.gz', content), 'this is not a whole gzip file'],
    [() => tempFile('a.gz', gzipSync(content).subarray(0, -9)), 'this is not a whole gzip file'],
  ])('names a path that it cannot read (%#)', async (makePath, problem) => {
    const path = makePath();
    await expect(recordsOf(path)).rejects.toThrow(`${path}: ${problem}`);
  });

  it('fails with the error of its stream', async () => {
    const stream = createReadStream(join(tempDir(), 'a.csv'));
    await expect(recordsOf(stream)).rejects.toMatchObject({ code: 'ENOENT' });
    await expect(recordsOf(Readable.from([{}]))).rejects.toThrow('must give bytes or text');
  });

  it.each([[''], [undefined], [Buffer.from(content)], [new URL('data:,a')]])(
    'refuses the input %j when it is made',
    (input) => {
      expect(() => readCsv(input)).toThrow(OptionError);
    },
  );
});
