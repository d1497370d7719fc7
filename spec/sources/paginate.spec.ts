import fc from 'fast-check';
import { iterate, PageError, paginate, pull, run, sink, start, unbatch } from 'rx-sluice';
import { sqlState, toSql } from 'rx-sluice/sql';
import { concatMap, map } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { collect, deferred, never, upTo } from '../support/flow.js';
import { serve } from '../support/http.js';
import { items, open, query, tempDatabase } from '../support/sqlite.js';
import { startFor, valuesOf } from '../support/virtual-time.js';

const recordsOf = async (source) => (await collect(iterate(source))).flat();

/** An API that counts its pages from 0, and ends with an empty one. */
const numbered = (records, size = 3) => ({
  fetch: (page = 0) => ({ items: records.slice(page * size, (page + 1) * size) }),
  next: (_, { cursor = 0, count }) => count > 0 && cursor + 1,
  batchSize: size,
});

function memoryCheckpoint(text?) {
  const store = { text, load: () => store.text, save: (saved) => void (store.text = saved) };
  return store;
}

describe('paginate', () => {
  it.each([undefined, null, false, ''])('ends where next gives %o, and not at 0', async (end) => {
    const pages = { undefined: [[1], 0], 0: [[], 7n], 7: [[2], end] };
    const source = paginate({
      fetch: (cursor) => pages[String(cursor)],
      next: ([, next]) => next,
      records: ([records]) => records,
    });
    expect(await recordsOf(source)).toEqual([1, 2]);
  });

  it('fetches only a little ahead of a stalled pipeline', async () => {
    vi.useFakeTimers();
    const fetch = vi.fn(() => upTo(1000));
    const source = paginate({ fetch, next: (_, { cursor = 0 }) => cursor + 1 });
    (await startFor(60_000, source.pipe(sink(never)))).abort();
    expect(fetch.mock.calls.length).toBeLessThanOrEqual(5);
  });

  it.each([
    [{ error: 'busy' }, undefined, "Set records. Its fields are: 'error'."],
    [{ data: [], items: [] }, undefined, 'has no one array'],
    [{ rows: [] }, (page) => page.row, 'has no array where records looks, but undefined'],
  ])('names a page such as %o, which is not what it was told', async (page, records, problem) => {
    const source = paginate({ fetch: () => page, next: () => null, records });
    await expect(recordsOf(source)).rejects.toThrow(problem);
  });

  it.each([1, 2, 5])('refuses cursors that go round in %i', async (length) => {
    const source = paginate({
      fetch: () => [1],
      next: (_, { cursor = 0 }) => (cursor + 1) % length,
    });
    await expect(recordsOf(source)).rejects.toThrow('a cursor that it had given before');
  });

  it('ends at an empty page that gives back its cursor', async () => {
    const source = paginate({ fetch: (cursor) => (cursor ? [] : [1]), next: () => 'last' });
    expect(await recordsOf(source)).toEqual([1]);
  });
});

describe('a page that fails', () => {
  const failingOnce = (error, options = {}) => {
    vi.useFakeTimers({ now: 0 });
    const fetch = (_, { attempt }) => (attempt === 1 ? error() : [Math.round(Date.now() / 1000)]);
    return valuesOf(paginate({ fetch, next: () => null, ...options }));
  };

  it.each([
    [new Error('socket hang up'), 0],
    [new TypeError('fetch failed', { cause: new Error('reset') }), 0],
    [{ status: 503 }, 0],
    [{ response: { status: 403, headers: { 'retry-after': '20' } } }, 20],
  ])('is tried again after %o', async (error, seconds) => {
    expect(await failingOnce(() => Promise.reject(error))).toEqual([[seconds]]);
  });

  it.each([{ status: 401 }, { response: { statusCode: 400 } }, new TypeError('no function')])(
    'fails the run at once with %o',
    async (error) => {
      await expect(failingOnce(() => Promise.reject(error))).rejects.toBe(error);
    },
  );

  it('is tried again after timeoutMs, and under the rate limit', async () => {
    expect(await failingOnce(never, { timeoutMs: 5000 })).toEqual([[5]]);
    const rateLimit = { limit: 1, perMs: 9000 };
    expect(await failingOnce(never, { timeoutMs: 5000, rateLimit })).toEqual([[9]]);
  });
});

describe('a Response', () => {
  async function reading(answer) {
    const { url, close } = await serve(answer);
    onTestFinished(close);
    return recordsOf(
      paginate({
        fetch: (cursor = '', { signal }) => fetch(`${url}/${cursor}`, { signal }),
        next: (_, { headers }) => headers.get('x-next'),
        retry: { delayMs: 1 },
      }),
    );
  }

  it('is read with every digit, through a refusal and a body that breaks off', async () => {
    const answers = [
      (reply) => reply.writeHead(200, { 'x-next': 'two' }).end('\uFEFF[{"id":9007199254740993}]'),
      (reply) => reply.writeHead(429, { 'retry-after': '0' }).end('{"items":[]}'),
      (reply) => reply.writeHead(200).write('{"items":[', () => reply.destroy()),
      (reply) => reply.end('{"items":[{"id":2}]}'),
    ];
    const records = await reading((_, reply) => answers.shift()(reply));
    expect(records).toEqual([{ id: 9007199254740993n }, { id: 2 }]);
  });

  it('is not waited for at a URL that is none, and its key stays out of the error', async () => {
    const source = paginate({
      fetch: () => fetch('undefined/orders?key=secret'),
      next: () => null,
    });
    await expect(recordsOf(source)).rejects.toThrow(/fetch was given no valid URL\.$/);
  });

  it('fails the run if it is a refusal that lasts, or no JSON', async () => {
    await expect(reading((_, reply) => reply.writeHead(401).end('[]'))).rejects.toThrow(
      'paginate: page 1 of this run answered 401.',
    );
    const html = (_, reply) => reply.setHeader('content-type', 'text/html').end('<p>secret');
    await expect(reading(html)).rejects.toThrow(/'text\/html', and cannot be read as JSON\.$/);
  });
});

describe('a checkpoint', () => {
  it('loses nothing however runs fail, and gives what was added since the last', async () => {
    const round = fc.record({ added: fc.nat(7), failAt: fc.nat(6) });
    const property = async (rounds) => {
      const [all, written, checkpoint] = [[], new Set(), memoryCheckpoint()];
      const load = (write) =>
        run(paginate({ ...numbered(all), checkpoint }).pipe(unbatch(), sink(write)));
      for (const { added, failAt } of [...rounds, { added: 0, failAt: -1 }]) {
        all.push(...upTo(added).map((at) => all.length + at));
        let count = 0;
        const write = (one) => (count++ === failAt ? Promise.reject('down') : written.add(one));
        await load(write).catch((error) => expect(error).toBe('down'));
      }
      expect([...written]).toEqual(all);
      await load(() => expect.unreachable());
    };
    await fc.assert(fc.asyncProperty(fc.array(round, { maxLength: 5 }), property), { numRuns: 40 });
  });

  it('gives what has joined a numbered page while the run was held up', async () => {
    const all = [1, 2, 3];
    const api = numbered(all, 2);
    const fetch = (page) => (page === 2 && all.length === 3 && all.push(4, 5), api.fetch(page));
    const source = paginate({ ...api, fetch, checkpoint: memoryCheckpoint() });
    expect(await recordsOf(source)).toEqual([1, 2, 3, 4, 5]);
  });

  it('goes by id, for records that differ with each fetch', async () => {
    let signed = 0;
    const options = { next: () => null, id: ({ id }) => id, checkpoint: memoryCheckpoint() };
    const source = paginate({ fetch: () => [{ id: 1, url: signed++ }], ...options });
    expect([await recordsOf(source), await recordsOf(source)]).toEqual([[{ id: 1, url: 0 }], []]);
  });

  it('tells equal records apart by their count', async () => {
    const [all, checkpoint] = [['a', 'a'], memoryCheckpoint()];
    await recordsOf(paginate({ ...numbered(all), checkpoint }));
    all.push('a');
    expect(await recordsOf(paginate({ ...numbered(all), checkpoint }))).toEqual(['a']);
  });

  it('opens as version 1 wrote it', async () => {
    const checkpoint = memoryCheckpoint('{"version":1,"cursor":"1:[1]","given":["dinxl8355vv0"]}');
    expect(await recordsOf(paginate({ ...numbered(upTo(6)), checkpoint }))).toEqual([4, 5]);
  });

  it.each(['{"version":2,"given":[]}', '{"version":1,"column":"id"}', '{'])(
    'is refused if it is %s',
    async (text) => {
      const source = paginate({ ...numbered([]), checkpoint: memoryCheckpoint(text) });
      await expect(recordsOf(source)).rejects.toThrow(PageError);
    },
  );
});

describe('with a store', () => {
  const TABLE = 'create table items (id integer)';
  const idsIn = async (db) => (await query(db, 'select id from items')).map(({ id }) => id);
  const load = (db, source) => start(source.pipe(toSql(db, 'items')), { state: sqlState(db, 's') });

  it('writes each record once, though the checkpoint is behind the commit', async () => {
    const [db, all, checkpoint] = [
      await open(tempDatabase(), [TABLE]),
      items(7),
      memoryCheckpoint(),
    ];
    await load(db, paginate({ ...numbered([]), checkpoint })).done;
    const early = checkpoint.text;
    await load(db, paginate({ ...numbered(all.slice(0, 5)), checkpoint })).done;
    checkpoint.text = early;
    await load(db, paginate({ ...numbered(all), checkpoint })).done;
    expect(await idsIn(db)).toEqual(upTo(7));

    checkpoint.text = undefined;
    await load(db, paginate({ ...numbered(all), checkpoint })).done;
    expect(await idsIn(db)).toHaveLength(14);
  });

  it('resumes a read that was cut short, and starts over after one that ended', async () => {
    const [db, api, stuck] = [await open(tempDatabase(), [TABLE]), numbered(items(8)), deferred()];
    const fetch = (page) => (page === 2 ? (stuck.resolve(), never()) : api.fetch(page));
    const first = load(db, paginate({ ...api, fetch }));
    await stuck.promise;
    await first.drain();
    expect(await idsIn(db)).not.toEqual([]);
    await load(db, paginate(api)).done;
    expect(await idsIn(db)).toEqual(upTo(8));
    await load(db, paginate(api)).done;
    expect(await idsIn(db)).toHaveLength(16);
  });

  it('reads the whole of each listing that a record leads to', async () => {
    const db = await open(tempDatabase(), [TABLE]);
    const listingOf = (id) =>
      paginate(numbered(upTo(4))).pipe(map((page) => page.map(() => ({ id }))));
    await load(db, pull([1, 2]).pipe(concatMap(listingOf))).done;
    expect(await idsIn(db)).toEqual([1, 1, 1, 1, 2, 2, 2, 2]);
  });
});
