import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { AbortMultipartUploadCommand } from '@aws-sdk/client-s3';
import fc from 'fast-check';
import { pull, run, sink, start, unbatch } from 'rx-sluice';
import { readCsv, readFiles, readJsonLines, readParquet } from 'rx-sluice/files';
import { toCsv, toJsonLines, toParquet, writeWith } from 'rx-sluice/files';
import { readObjects, s3, toObjects } from 'rx-sluice/s3';
import { firstValueFrom, Subject, tap } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';
import { all, send } from '../../../support/files.js';
import { reset, useS3 } from '../../../support/s3.js';
import { s3ClientAt } from '../../../support/servers/s3.js';
import { tempDir } from '../../../support/temp-dir.js';
import { cutShort, everyHundred, lines, range, rows, setting } from '../../io/files/in-commits.js';

const rig = useS3();
const MB = 2 ** 20;
const quickly = { retry: { delayMs: 1, maxDelayMs: 1 } };
const idsOf = (records) => records.map(({ id }) => Number(id));
const raw = { encoder: () => ({ encode: (chunks) => Buffer.concat(chunks) }) };
const bytesIn = async (location) => Buffer.concat(await Readable.from(location.read()).toArray());

/** Its responses break off after the next of these numbers of bytes. */
const breaking = (lengths, before = () => undefined) =>
  rig.watched(async (command, input, call) => {
    await before(input);
    const reply = await call();
    const length = command === 'GetObject' ? lengths.shift() : undefined;
    if (length === undefined) return reply;
    const whole = await reply.output.Body.transformToByteArray();
    async function* part() {
      if (length > 0) yield whole.subarray(0, length);
      // An odd one ends as if nothing were wrong.
      if (length % 2 === 0) throw reset();
    }
    return { ...reply, output: { ...reply.output, Body: Readable.from(part()) } };
  });

describe('reading', () => {
  it.each([
    ['a b+é%20(1).csv', toCsv, readCsv],
    ['a.jsonl.gz', toJsonLines, readJsonLines],
    ['a.parquet', toParquet, readParquet],
  ])('gives back what a sink has written to %s', async (key, write, read) => {
    const { at, keys } = rig.folder();
    await send([rows(3)], write(at(key)));
    await send([rows(500), rows(500, 500)], write(at(key)));
    expect(idsOf(await all(read(at(key))))).toEqual(range(1000));
    expect([await keys(), idsOf(await all(readFiles(at(key))))]).toEqual([[key], range(1000)]);
  });

  it('goes on by range, wherever and however often a response breaks', async () => {
    const { at, put } = rig.folder();
    const bytes = randomBytes(5000);
    await put('a', bytes);
    const property = fc.asyncProperty(fc.array(fc.nat(1200), { maxLength: 6 }), async (lengths) => {
      expect(await bytesIn(at('a', breaking([...lengths]), quickly))).toEqual(bytes);
    });
    await fc.assert(property, { numRuns: 10, examples: [[range(20).map(() => 2)], [[5000]]] });
  });

  it('fails rather than mix two versions', async () => {
    const { at, put } = rig.folder();
    await put('a.jsonl', lines(rows(100)));
    const client = breaking([50], ({ Range }) => Range && put('a.jsonl', lines(rows(100, 1))));
    await expect(all(readJsonLines(at('a.jsonl', client, quickly)))).rejects.toThrow(
      /a\.jsonl: it cannot be read \(it was replaced while it was being read\)/,
    );
  });

  it('fetches only the chosen columns of Parquet, and many in few requests', async () => {
    const { at } = rig.folder();
    const small = Object.fromEntries(range(40).map((column) => [`c${column}`, column]));
    const records = range(1000).map((id) => ({ id, ...small, large: randomBytes(2000) }));
    await send([records], toParquet(at('a.parquet')));
    const sizes = [];
    const client = rig.watched(async (command, _input, call) => {
      const reply = await call();
      if (command === 'GetObject') sizes.push(reply.output.ContentLength);
      return reply;
    });
    const columns = ['id', ...Object.keys(small)];
    expect(await all(readParquet(at('a.parquet', client), { columns }))).toEqual(
      range(1000).map((id) => ({ id, ...small })),
    );
    expect(sizes.length).toBeLessThan(10);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(200_000);
  });

  it('names the object and the cause, and no secret', async () => {
    const { at, put } = rig.folder();
    await put('a.csv', 'id\n1\n');
    const credentials = { accessKeyId: 'test', secretAccessKey: 'hunter2' };
    const stranger = s3ClientAt(rig.server, { credentials });
    const errorOf = (source) => all(source).catch((error) => inspect(error, { depth: 9 }));
    const refused = await errorOf(readCsv(at('a.csv', stranger)));
    stranger.destroy();
    expect(refused).toMatch(/a\.csv: .*GetObject was refused with SignatureDoesNotMatch/);
    expect(refused + inspect(at('a.csv', stranger), { depth: 9 })).not.toContain('hunter2');
    expect(await errorOf(readParquet(at('b.parquet')))).toMatch(/b\.parquet: .*no such object/);
    expect(await errorOf(readFiles(s3(rig.server.client, 's3://nowhere/*.csv')))).toMatch(
      /s3:\/\/nowhere\/\*\.csv: .*no such bucket/,
    );
    expect(() => s3(rig.server.client, 'bucket/a.csv')).toThrow(/address takes an address such as/);
  });

  it('stops a read of Parquet that waits when the run is aborted', async () => {
    const { at } = rig.folder();
    const asked = new Subject();
    const client = rig.watched(() => new Promise(() => asked.next(0)));
    const handle = start(readParquet(at('a.parquet', client, { timeoutMs: 2 ** 30 })));
    await firstValueFrom(asked);
    handle.abort();
    await expect(handle.done).rejects.toThrow(/abort/i);
  });
});

describe('readFiles', () => {
  it('takes globs, folders and series, a page at a time', async () => {
    const { at, put } = rig.folder();
    const keys = ['in/1.csv', 'in/10.csv', 'in/2.txt', 'in/x/3.csv', 'in/x/y/4.csv', 'inn.csv'];
    await Promise.all([...keys, 'in/_SUCCESS'].map((key) => put(key, `id\n${key}\n`)));
    await send([[{ id: 'one' }], [{ id: 'two' }]], toCsv(at('i.csv'), { rollRows: 1 }));
    const client = rig.watched((command, input, call) => {
      if (command === 'ListObjectsV2') input.MaxKeys = 2;
      return call();
    });
    const found = async (glob) =>
      (await all(readFiles(at(glob, client), { format: 'csv' }))).map(({ id }) => id).join(' ');
    expect(await found('in/*.csv')).toBe('in/1.csv in/10.csv');
    expect(await found('in/**/?.{csv,txt}')).toBe('in/1.csv in/2.txt in/x/3.csv in/x/y/4.csv');
    expect(await found('in/')).toBe(
      keys
        .slice(0, 5)
        .join(' ')
        .replace(/(\S+10\S+) (\S+)/, '$2 $1'),
    );
    expect(await found('in/x')).toBe('in/x/3.csv in/x/y/4.csv');
    expect(await found('i.csv')).toBe('one two');
    await expect(found('out/*')).rejects.toThrow('no file matches it');
  });

  it('gives an object, and then the series that came after it', async () => {
    const { at, put } = rig.folder();
    await put('a.csv', 'id\n0\n');
    await send([[{ id: 1 }], [{ id: 2 }]], toCsv(at('a.csv'), { rollRows: 1 }));
    expect(idsOf(await all(readFiles(at('a.csv'))))).toEqual([0, 1, 2]);
    const replacedLater = rig.watched(async (command, _input, call) => {
      const answer = await call();
      if (command === 'HeadObject') answer.output.LastModified = new Date('2099');
      return answer;
    });
    expect(idsOf(await all(readFiles(at('a.csv', replacedLater))))).toEqual([0]);
    const refusal = Object.assign(new Error('No.'), { $metadata: { httpStatusCode: 403 } });
    const mayNotList = rig.watched((command, _input, call) =>
      command === 'ListObjectsV2' ? Promise.reject(refusal) : call(),
    );
    expect(idsOf(await all(readFiles(at('a.csv', mayNotList))))).toEqual([0]);
  });

  it("refuses to add to an earlier run's partitions", async () => {
    const { at } = rig.folder();
    const write = () => send([rows(2)], toCsv(at('out/part.csv'), { partitionBy: ['key', 'id'] }));
    await write();
    await expect(write()).rejects.toThrow('hold files of an earlier run');
    expect(idsOf(await all(readFiles(at('out/'))))).toEqual([0, 1]);
  });

  it('gives partitions their fields back', async () => {
    const { at } = rig.folder();
    const days = ['../up', 'a b+c%', null];
    const partitionBy = ({ id }) => ({ day: days[id] });
    await send([rows(3)], toParquet(at('out/part.parquet'), { partitionBy }));
    const records = await all(readFiles(at('out/')));
    expect(records.sort((a, b) => a.id - b.id).map(({ day }) => day)).toEqual(days);
  });

  it('with a checkpoint reads only what is new or replaced', async () => {
    const { at, put } = rig.folder();
    const checkpoint = join(tempDir(), 'done.json');
    const read = async () => {
      const seen = [];
      const keep = sink((batch) => seen.push(...idsOf(batch)));
      await run(readFiles(at('*.jsonl'), { checkpoint }).pipe(keep), { log: silentLog });
      return seen;
    };
    await Promise.all([put('a.jsonl', lines(rows(2))), put('b.jsonl', lines(rows(2, 2)))]);
    expect([await read(), await read()]).toEqual([range(4), []]);
    await Promise.all([put('a.jsonl', lines(rows(2, 4))), put('c.jsonl', lines(rows(1, 6)))]);
    expect(await read()).toEqual([4, 5, 6]);
  });

  it('with a store resumes in mid-file', async () => {
    const { at, put } = rig.folder();
    const { at: onDisk, options } = setting();
    await Promise.all([put('a.jsonl', lines(rows(300))), put('b.jsonl', lines(rows(300, 300)))]);
    const seen = [];
    const make = (stop) =>
      readFiles(at('*.jsonl'), { batchSize: 10 }).pipe(everyHundred(), stop, toCsv(onDisk('a')));
    await cutShort(make, options, 'drain', 400);
    await run(make(tap((batch) => seen.push(...idsOf(batch)))), options);
    expect(seen[0]).toBeGreaterThan(400);
    expect(idsOf(await all(readCsv(onDisk('a'))))).toEqual(range(600));
  });

  it('lists again if the reply breaks off', async () => {
    const { at, put } = rig.folder();
    await put('a.jsonl', lines(rows(1)));
    const errors = [Object.assign(reset(), { $metadata: { httpStatusCode: 200 } })];
    const client = rig.watched((_command, _input, call) =>
      errors.length > 0 ? Promise.reject(errors.pop()) : call(),
    );
    expect([await all(readFiles(at('*', client, quickly))), errors]).toEqual([rows(1), []]);
  });

  it('follows a bucket through an outage of any length', async () => {
    const { at, put } = rig.folder();
    let failures = 0;
    const client = rig.watched((_command, _input, call) =>
      failures-- > 0 ? Promise.reject(reset()) : call(),
    );
    const batches = new Subject();
    const source = readFiles(at('*.jsonl', client, quickly), { follow: true, pollMs: 5 });
    const handle = start(source.pipe(tap(batches)), { log: silentLog });
    for (const id of range(2)) {
      failures = 40 * id;
      const [batch] = await Promise.all([
        firstValueFrom(batches),
        put(`${id}.jsonl`, lines(rows(1, id))),
      ]);
      expect(batch).toEqual(rows(1, id));
    }
    await handle.drain();
  });
});

describe('writing', () => {
  const megabytes = range(20).map(() => [randomBytes(MB)]);
  const whole = Buffer.concat(megabytes.flat());

  it('uploads in parts, shows nothing until the end, and outlasts a lost reply to each call', async () => {
    const { at, keys, uploads } = rig.folder();
    const lost = new Set(['CreateMultipartUpload']);
    let keysBefore;
    const client = rig.watched(async (command, { PartNumber = '' }, call) => {
      if (command === 'CompleteMultipartUpload') keysBefore ??= await keys();
      const reply = await call();
      if (lost.has(command + PartNumber)) return reply;
      lost.add(command + PartNumber);
      throw reset();
    });
    await send(megabytes, writeWith(raw, at('a', client, quickly)));
    expect([keysBefore, await uploads(), lost.has('UploadPart3')]).toEqual([[], [], true]);
    expect((await bytesIn(at('a'))).equals(whole)).toBe(true);
  });

  it('takes an upload for complete if a second attempt finds only its object', async () => {
    const { at } = rig.folder();
    const gone = { name: 'NoSuchUpload', $metadata: { httpStatusCode: 404 } };
    const losing = (isDone) =>
      rig.watched(async (command, _input, call) => {
        if (command !== 'CompleteMultipartUpload') return call();
        if (isDone) await call();
        throw Object.assign(new Error(), gone);
      });
    const write = (client) => send(megabytes.slice(0, 9), writeWith(raw, at('a', client)));
    await write(losing(true));
    await expect(write(losing(false))).rejects.toThrow('its upload has been aborted');
  });

  it.each(['error', 'abort'])(
    'at an %s keeps the old object, and aborts its upload',
    async (how) => {
      const { at, put, text, uploads } = rig.folder();
      await put('a', 'old');
      let count = 0;
      const stop = tap(() => {
        if (++count < 18) return;
        if (how === 'error') throw new Error('Stopped.');
        handle.abort();
      });
      const commands = [];
      const aborted = new Subject();
      const client = rig.watched(async (command, _input, call) => {
        commands.push(command);
        return call().finally(() => command === 'AbortMultipartUpload' && aborted.next(0));
      });
      const tidied = firstValueFrom(aborted);
      const handle = start(pull(megabytes).pipe(stop, writeWith(raw, at('a', client))));
      await expect(handle.done).rejects.toThrow(/Stopped|abort/i);
      await tidied;
      expect([await text('a'), await uploads()]).toEqual(['old', []]);
      expect(commands).not.toContain('CompleteMultipartUpload');
    },
  );

  it('aborts the upload that a killed process has left for the same key, and none that is live', async () => {
    const { at, uploads } = rig.folder();
    const ids = [];
    while (ids.length < 2) {
      const left = at('a').draft();
      await left.write(Buffer.from('half'));
      ids.push((await left.finish()).uploadId);
    }
    // The server's clock counts in seconds, so the test says which is old.
    const client = rig.watched(async (command, { UploadId }, call) => {
      const reply = await call();
      const LastModified = [new Date(0), new Date(8e12)][ids.indexOf(UploadId)];
      if (command === 'ListParts' && LastModified) reply.output.Parts = [{ LastModified }];
      return reply;
    });
    await send(megabytes.slice(0, 9), writeWith(raw, at('a', client)));
    const rest = await uploads();
    expect(rest.map(({ UploadId }) => UploadId)).toEqual([ids[1]]);
    await rig.server.client.send(new AbortMultipartUploadCommand(rest[0]));
  });

  it('behind a source that acknowledges adds objects, and with append adds rows', async () => {
    const { at, keys, text } = rig.folder();
    for (const from of [0, 2]) {
      await run(pull([rows(2, from)], { ack: () => undefined }).pipe(toCsv(at('a.csv'))));
      await send([rows(1, from)], toCsv(at('b.csv'), { append: true }));
    }
    expect(idsOf(await all(readFiles(at('a.csv'))))).toEqual(range(4));
    expect([(await keys()).length, await text('b.csv')]).toEqual([3, 'id,key\n0,0\n2,2\n']);
  });

  it.each(['', 'a/../b.csv', 'a//b.csv', 'x'.repeat(1024)])('refuses the key %j', async (key) => {
    const { at, keys } = rig.folder();
    await expect(send([rows(1)], toCsv(at(key)))).rejects.toThrow(/cannot be written \(the key/);
    expect(await keys()).toEqual([]);
  });
});

describe('whole objects', () => {
  it('are copied with their bytes and types, once each with a checkpoint', async () => {
    const [from, to, { client }] = [rig.folder(), rig.folder(), rig.server];
    const bodies = { 'a.gz': randomBytes(9 * MB), 'b/é 1.png': randomBytes(9), empty: Buffer.of() };
    for (const [key, body] of Object.entries(bodies))
      await from.put(key, body, { ContentType: 'image/png' });
    const checkpoint = join(tempDir(), 'done.json');
    const copied = [];
    const copy = readObjects(client, from.address(), { checkpoint }).pipe(
      unbatch(),
      toObjects(client, to.address('copy')),
      tap(({ key }) => copied.push(key)),
    );
    await run(copy);
    await run(copy);
    expect(copied.sort()).toEqual(Object.keys(bodies));
    for (const [key, body] of Object.entries(bodies)) {
      const { Body, ContentType } = await to.get(`copy/${key}`);
      expect([body.equals(await Body.transformToByteArray()), ContentType]).toEqual([
        true,
        'image/png',
      ]);
    }
  });

  it('that are too large go to onError, and are not fetched', async () => {
    const { address, put } = rig.folder();
    await Promise.all([put('a', '1'), put('b', '123'), put('c', '12')]);
    const [fetched, letters] = [[], []];
    const client = rig.watched((command, { Key }, call) => {
      if (command === 'GetObject') fetched.push(Key.at(-1));
      return call();
    });
    const read = (onError) =>
      all(readObjects(client, address('*'), { maxObjectBytes: 2, onError }));
    expect((await read(({ value }) => letters.push(value))).map(({ key }) => key)).toEqual([
      'a',
      'c',
    ]);
    expect([fetched.sort(), letters]).toEqual([['a', 'c'], [{ address: address('b'), size: 3 }]]);
    await expect(read('fail')).rejects.toThrow(/\/b: it has 3 bytes.*maxObjectBytes/);
  });

  it('stay in their folder, and the last of a key wins', async () => {
    const { address, keys, text } = rig.folder();
    const bad = [
      ...['../up', '/a', 'a/', ''].map((key) => ({ key, body: 'x' })),
      { key: 'b', body: 7 },
      { key: 'c', body: '', contentType: 'a\r\nb: c' },
      null,
    ];
    const good = range(12).map((at) => ({ key: 'a', body: String(at) }));
    const letters = [];
    const onError = ({ value }) => letters.push(value);
    await send([[...bad, ...good]], toObjects(rig.server.client, address('out/'), { onError }));
    expect([await keys(), await text('out/a')]).toEqual([['out/a'], '11']);
    expect(new Set(letters)).toEqual(new Set(bad));
  });
});
