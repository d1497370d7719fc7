import {
  appendFileSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { run, sink, start, unbatch } from 'rx-sluice';
import { readFiles, toJsonLines } from 'rx-sluice/files';
import { Subject } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { GlobLocation } from '../../../lib/io/folders/glob-location.js';
import { Lookout } from '../../../lib/io/folders/lookout.js';
import { range } from '../../lib/io/files/in-commits.js';
import { bucket, folder, following, idsOf, jsonl, memoryCheckpoint } from './support.js';

const until = (check) => vi.waitFor(check, { timeout: 50_000, interval: 2 });
const HOUR_MS = 3_600_000;

/** Drains a run at the record with this id, and gives the ids that it has finished. */
async function drainedAt(id, pattern, options) {
  const ids = [];
  const keep = sink((record) => {
    ids.push(Number(record.id));
    if (Number(record.id) === id) void handle.drain();
  });
  const handle = start(
    readFiles(pattern, { ...options, batchSize: 5 }).pipe(unbatch({ prefetch: 1 }), keep),
  );
  await handle.done;
  return ids;
}

describe('a checkpoint', () => {
  it('passes over finished files, takes a late one of any name, and forgets those that are gone', async () => {
    const { at, put, dir } = folder({ 'b.jsonl': jsonl(1), 'c.jsonl': jsonl(2) });
    const options = { checkpoint: at('state/done.json') };
    const remembered = () =>
      Object.keys(JSON.parse(readFileSync(options.checkpoint, 'utf8')).files);
    expect(await idsOf(dir, options)).toEqual([1, 2]);
    expect(await idsOf(dir, options)).toEqual([]);
    put('a.jsonl', jsonl(3));
    rmSync(at('b.jsonl'));
    expect(await idsOf(dir, options)).toEqual([3]);
    expect(remembered()).toHaveLength(2);
    for (const name of ['a.jsonl', 'c.jsonl']) rmSync(at(name));
    expect([await idsOf(dir, options), remembered()]).toEqual([[], []]);
  });

  it('resumes in mid-file', async () => {
    const { at } = folder({
      'a.jsonl': jsonl(...range(3)),
      'b.csv': `id\n${range(3000, 3).join('\n')}\n`,
    });
    const options = { checkpoint: memoryCheckpoint() };
    const first = await drainedAt(20, at('*'), options);
    expect(first.length).toBeLessThan(3003);
    expect([...first, ...(await idsOf(at('*'), options))]).toEqual(range(3003));
  });

  it('passes no record that is unfinished', async () => {
    const { at } = folder({ 'a.jsonl': jsonl(...range(10)), 'b.jsonl': jsonl(10) });
    const options = { checkpoint: memoryCheckpoint() };
    const failing = sink(({ id }) => (id === 4 ? Promise.reject(new Error('No.')) : undefined));
    await expect(run(readFiles(at('*'), options).pipe(unbatch(), failing))).rejects.toThrow('No.');
    expect(await idsOf(at('*'), options)).toEqual(range(7, 4));
  });

  it('reads a file that has changed from its start', async () => {
    const { at, put } = folder({ 'a.jsonl': jsonl(...range(3000)) });
    const [options, logs] = [{ checkpoint: memoryCheckpoint() }, []];
    await drainedAt(20, at('*'), options);
    put('a.jsonl', jsonl(...range(3000).reverse()));
    expect(await idsOf(at('*'), options, logs)).toEqual(range(3000).reverse());
    expect(logs).toEqual([`${at('a.jsonl')} has changed, so it is read from its start.`]);
    put('a.jsonl', jsonl(7));
    expect(await idsOf(at('*'), options)).toEqual([7]);
  });

  it('takes only what was added to a file, and nothing of one that was touched or renamed', async () => {
    const { at, put } = folder({ 'a.jsonl': jsonl(1) });
    const options = { checkpoint: memoryCheckpoint(), settleMs: 0 };
    await idsOf(at('*'), options);
    appendFileSync(at('a.jsonl'), jsonl(2));
    expect(await idsOf(at('*'), options)).toEqual([2]);
    utimesSync(at('a.jsonl'), 1, 1);
    expect(await idsOf(at('*'), options)).toEqual([]);
    renameSync(at('a.jsonl'), at('old.jsonl'));
    put('a.jsonl', jsonl(1, 2, 3));
    expect(await idsOf(at('*'), options)).toEqual([1, 2, 3]);
  });

  it('takes only the rest of a log that has grown and then been rotated', async () => {
    const { at } = folder({ 'app.jsonl': jsonl(1) });
    const options = { checkpoint: memoryCheckpoint(), settleMs: 0 };
    await idsOf(at('*'), options);
    appendFileSync(at('app.jsonl'), jsonl(2));
    renameSync(at('app.jsonl'), at('app.1.jsonl'));
    expect(await idsOf(at('*'), options)).toEqual([2]);
  });

  it('knows a file that is renamed during a listing, which has it under neither name', async () => {
    const { at } = folder({ 'a.jsonl': jsonl(1), 'b.jsonl': jsonl(2) });
    const options = { checkpoint: memoryCheckpoint(), settleMs: 0 };
    await idsOf(at('*'), options);
    const { list } = GlobLocation.prototype;
    vi.spyOn(GlobLocation.prototype, 'list').mockImplementationOnce(async function* () {
      for await (const file of list.call(this)) {
        if (file.location.name.endsWith('b.jsonl')) renameSync(at('b.jsonl'), at('0.jsonl'));
        else yield file;
      }
    });
    expect([await idsOf(at('*'), options), await idsOf(at('*'), options)]).toEqual([[], []]);
    expect(options.checkpoint.files().sort()).toEqual(['0.jsonl', 'a.jsonl']);
  });

  it('reads a partition whose value ends as an unfinished file does', async () => {
    const { dir } = folder({ 'kind=spare.part/a.jsonl': jsonl(1), 'k=b.jsonl.part': jsonl(2) });
    expect(await idsOf(dir)).toEqual([1]);
  });

  it('refuses to go on with other options, or from damaged text', async () => {
    const { at } = folder({ 'a.csv': `id\n${range(3000).join('\n')}\n` });
    const checkpoint = memoryCheckpoint();
    await drainedAt(20, at('*'), { checkpoint });
    await expect(idsOf(at('*'), { checkpoint, skipRows: 1 })).rejects.toThrow('other options');
    for (const text of ['{', checkpoint.text.replace('"version":1', '"version":2')]) {
      checkpoint.text = text;
      await expect(idsOf(at('*'), { checkpoint })).rejects.toThrow('damaged or from a newer');
    }
  });

  it('that cannot be saved fails the run before its first record', async () => {
    const { at } = folder({ 'a.jsonl': jsonl(1) });
    const decode = vi.fn();
    const checkpoint = { load: () => undefined, save: () => Promise.reject(new Error('Full.')) };
    await expect(idsOf(at('*'), { checkpoint, decode })).rejects.toThrow('Full.');
    expect(decode).not.toHaveBeenCalled();
  });
});

describe('a file that is being written', () => {
  it('is waited for', async () => {
    const objects = new Map([['a.jsonl', '{"id":1}\n{"id']]);
    let looks = 0;
    const onList = () => {
      if (++looks === 2) objects.set('a.jsonl', jsonl(1, 2));
      return { quietMs: looks < 2 ? HOUR_MS - 1 : HOUR_MS };
    };
    expect(await idsOf(bucket(objects, { onList }), { settleMs: HOUR_MS })).toEqual([1, 2]);
  });

  it('fails a single read if it never rests, and is left by one with a checkpoint', async () => {
    const objects = new Map();
    const onList = () => {
      objects.set('a.jsonl', (objects.get('a.jsonl') ?? '') + jsonl(1));
      return { quietMs: 0 };
    };
    const [place, options, logs] = [bucket(objects, { onList }), { settleMs: 1, waitMs: 2 }, []];
    await expect(idsOf(place, options)).rejects.toThrow('a.jsonl: it is still being written.');
    expect(await idsOf(place, { ...options, checkpoint: memoryCheckpoint() }, logs)).toEqual([]);
    expect(logs).toEqual([expect.stringContaining('left for the next run')]);
  });

  it('is waited for longer if it ends within a line', async () => {
    const { at } = folder({ 'a.csv': 'id\n1\n2' });
    const twoHoursAgo = new Date(Date.now() - 2 * HOUR_MS);
    utimesSync(at('a.csv'), twoHoursAgo, twoHoursAgo);
    const lookout = new Lookout(new GlobLocation(at('*')), { settleMs: HOUR_MS });
    const [file] = await lookout.look();
    expect(Math.round((await lookout.waitFor(file)) / HOUR_MS)).toBe(3);
  });

  it('fails a single read if its writer goes on after it was read', async () => {
    const { at } = folder({ 'a.jsonl': jsonl(1), 'b.jsonl': jsonl(2) });
    const decode = (row) => (row.id === 2 && appendFileSync(at('a.jsonl'), jsonl(3)), row);
    await expect(idsOf(at('*'), { decode })).rejects.toThrow('a.jsonl: it has grown since');
  });

  it.each([
    ['a.csv', 'id\n1\n2', '\n3\n', [1, 2], [3]],
    ['a.csv', 'id\n1\n2', '0\n3\n', [1, 2], [20, 3]],
    ['a.jsonl', '{"id":1}\n{"i', 'd":2}\n{"id":3}\n', [1], [2, 3]],
  ])('%s gives only its rest if the writer stalls after %j', async (name, start, rest, ...ids) => {
    for (const decode of [undefined, (row) => row]) {
      const { at } = folder({ [name]: start });
      const options = { checkpoint: memoryCheckpoint(), settleMs: 0, onError: 'skip', decode };
      const first = await idsOf(at('*'), options);
      utimesSync(at(name), 1, 1);
      expect(await idsOf(at('*'), options)).toEqual([]);
      appendFileSync(at(name), rest);
      expect([first, await idsOf(at('*'), options)]).toEqual(ids);
    }
  });

  it('is read even if its clock is ahead', async () => {
    const { at } = folder({ 'a.jsonl': jsonl(1) });
    utimesSync(at('a.jsonl'), new Date('2099-01-01'), new Date('2099-01-01'));
    expect(await idsOf(at('*'), { settleMs: 2 })).toEqual([1]);
  });

  it('gives no byte that was written after it was listed', async () => {
    const { at } = folder({ 'a.jsonl': jsonl(1), 'b.jsonl': jsonl(2), 'c.jsonl': jsonl(3) });
    const changing = (text) => (row) => (writeFileSync(at('b.jsonl'), text), row);
    const options = { checkpoint: memoryCheckpoint(), settleMs: 0 };
    await expect(idsOf(at('*'), { decode: changing('{"id":') })).rejects.toThrow('has changed');
    expect(await idsOf(at('*'), { ...options, decode: changing(jsonl(44)) })).toEqual([1, 3]);
    expect(await idsOf(at('*'), options)).toEqual([44]);
  });
});

describe('follow', () => {
  it('takes each new file once, and passes its records on without waiting for a full batch', async () => {
    const { at, put } = folder();
    const checkpoint = memoryCheckpoint();
    const { ids, handle } = following(at('**/*.jsonl'), { checkpoint, flushMs: null });
    put('z.jsonl', jsonl(1));
    await until(() => expect(ids).toEqual([1]));
    put('new/a.jsonl', jsonl(2));
    rmSync(at('z.jsonl'));
    await until(() => expect(checkpoint.files()).toEqual(['new/a.jsonl']));
    await handle.drain();
    expect(ids).toEqual([1, 2]);
  });

  it('passes by a fresh file, one that ends within a line, and one that a sink has open', async () => {
    const { at, put } = folder();
    const input = new Subject();
    const writer = run(input.pipe(toJsonLines(at('a.jsonl'))));
    input.next([{ id: 1 }]);
    await until(() => expect(readFileSync(at('a.jsonl'), 'utf8')).toBe(jsonl(1)));
    utimesSync(at('a.jsonl'), 1, 1);
    writeFileSync(at('b.jsonl'), jsonl(2));
    writeFileSync(at('c.csv'), 'id\n3');
    const twoHoursAgo = new Date(Date.now() - 2 * HOUR_MS);
    utimesSync(at('c.csv'), twoHoursAgo, twoHoursAgo);
    put('d.csv', 'id\n4');
    const { ids, logs } = following(at('*'), { settleMs: HOUR_MS });
    await until(() => expect(ids).toEqual([4]));
    expect(logs).toEqual([expect.stringContaining('a.jsonl: a sink has it open')]);
    input.complete();
    await writer;
    await until(() => expect(ids).toEqual([4, 1]));
  });

  it('goes on when a file is replaced or deleted between its listing and its read', async () => {
    const objects = new Map([1, 2, 3].map((id) => [`${id}.jsonl`, jsonl(id)]));
    const decode = (row) => (objects.set('2.jsonl', jsonl(22)).delete('3.jsonl'), row);
    const { ids, logs } = following(bucket(objects), { decode });
    await until(() => expect(ids).toEqual([1, 22]));
    expect(logs).toEqual([
      expect.stringContaining('has changed'),
      expect.stringContaining('has gone'),
    ]);
  });
});
