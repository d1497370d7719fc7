import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { PartialWriteError, pull, start } from 'rx-sluice';
import { toHttp } from 'rx-sluice/http';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../../../lib/base/log.js';
import { deferred, upTo } from '../../support/flow.js';
import { startProxy } from '../../support/servers/proxy.js';
import { endpoint, send } from './endpoint.js';

describe('behind an endless source', () => {
  const FILLER = -1;

  /**
   * Runs until every item is acknowledged. `answer` gets a request's records and its number. Only a
   * later record can show that one is bad, so fillers follow until there are `rejections`.
   */
  async function outcomeOf(items, answer, options = {}, rejections = 0) {
    const [stored, rejected, keys] = [[], [], new Set()];
    const { url } = await endpoint(({ body, number, headers }, response) => {
      const records = [JSON.parse(body)].flat();
      const status = answer(records, number, response, warn);
      if (status === 200) stored.push(...records.filter((record) => record !== FILLER));
      keys.add(headers['idempotency-key']);
      return status;
    });
    const [all, warn] = [deferred(), vi.fn()];
    let [left, filled] = [items.length, deferred()];
    async function* read() {
      yield* items;
      for (; rejected.length < rejections; filled = deferred()) {
        yield Array.isArray(items[0]) ? [FILLER] : FILLER;
        await filled.promise;
      }
      await all.promise;
    }
    const ack = (item) =>
      [item].flat()[0] === FILLER ? filled.resolve() : --left === 0 && all.resolve();
    const source = pull(read, { isEndless: true, ack });
    const onError = ({ value }) => void rejected.push(value);
    const sink = toHttp(url, { retry: { delayMs: 0, maxDelayMs: 0 }, onError, ...options });
    const { done } = start(source.pipe(sink), { log: { ...silentLog, warn } });
    const status = await done.then(
      () => 'done',
      (error) => error.status,
    );
    return { status, stored, rejected, keys, warn };
  }
  const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

  describe.each([
    ['one at a time', upTo(40), {}],
    ['concurrently', upTo(40), { concurrency: 4 }],
    ['in batches', [upTo(32), upTo(40).slice(32)], {}],
    ['by key', [upTo(32), upTo(40).slice(32)], { concurrency: 2, key: (n) => n % 4 }],
  ])('sent %s', (_, items, options) => {
    it.each([
      [500, {}],
      [502, { onError: 'fail' }],
      [429, {}],
    ])('waits out a long run of %i, with %j', async (status, more) => {
      const answer = (_, number) => (number > 2 && number < 150 ? status : 200);
      const outcome = await outcomeOf(items, answer, { ...options, ...more });
      expect(outcome).toMatchObject({ status: 'done', rejected: [] });
      expect(sorted(outcome.stored)).toEqual(upTo(40));
    });

    it('gets past the records that always get a 500', async () => {
      const bad = [0, 1, 20];
      const answer = (records) => (records.some((one) => bad.includes(one)) ? 500 : 200);
      const outcome = await outcomeOf(items, answer, options, bad.length);
      expect(sorted(outcome.rejected)).toEqual(bad);
      expect(sorted([...outcome.stored, ...bad])).toEqual(upTo(40));
    });
  });

  it.each([500, 502, 504])(
    'keeps the order through a long run of %i if there is no onError',
    async (status) => {
      const answer = (_, number) => (number > 2 && number < 40 ? status : 200);
      const outcome = await outcomeOf(upTo(30), answer, { onError: undefined });
      expect(outcome).toMatchObject({ status: 'done', stored: upTo(30) });
    },
  );

  it('gets past a record that cuts the connection of its batch', async () => {
    const answer = (records, _, response) => (records.includes(2) ? response.destroy() : 200);
    expect(await outcomeOf([upTo(4)], answer)).toMatchObject({ stored: [0, 1, 3], rejected: [2] });
  });

  it('waits for the only record, under one key, and says so', async () => {
    const answer = (_, number, response, warn) => (number < 20 || !warn.mock.lastCall ? 500 : 200);
    const { keys, warn, ...outcome } = await outcomeOf([{ id: 1 }], answer);
    expect(outcome).toEqual({ status: 'done', stored: [{ id: 1 }], rejected: [] });
    expect(keys.size).toBe(1);
    expect(warn.mock.calls.flat()).toEqual([
      expect.stringContaining('waits for its system'),
      expect.stringContaining('goes on'),
    ]);
  });

  it('lets one record at most overtake, whenever the outage ends', () => {
    const check = async (length) => {
      const { stored } = await outcomeOf(upTo(60), (_, number) => (number <= length ? 500 : 200));
      expect(stored.slice(1)).toEqual(upTo(60).filter((record) => record !== stored[0]));
    };
    return fc.assert(fc.asyncProperty(fc.nat(100), check), { numRuns: 6 });
  });

  describe.each([
    ['one at a time', upTo(60), {}],
    ['in batches', [upTo(32), upTo(60).slice(32)], {}],
    ['by key', upTo(60), { concurrency: 3, key: (n) => n % 4 }],
    ['in batches by key', [upTo(32), upTo(60).slice(32)], { concurrency: 3, key: (n) => n % 4 }],
  ])('a PUT that is sent %s', (_, items, options) => {
    const lastWrites = (stored) => stored.filter((one, at) => stored.lastIndexOf(one) === at);
    const byKey = (records) =>
      options.key ? records.toSorted((a, b) => (a % 4) - (b % 4)) : records;

    it('is not undone by an older one, whenever the outage ends', () => {
      const check = async (length) => {
        const answer = (_, number) => (number <= length ? 500 : 200);
        const { stored, rejected } = await outcomeOf(items, answer, { ...options, method: 'PUT' });
        expect([byKey(lastWrites(stored)), rejected]).toEqual([byKey(upTo(60)), []]);
      };
      return fc.assert(fc.asyncProperty(fc.nat(100), check), { numRuns: 6 });
    });

    it('gets past a record that always gets a 500', async () => {
      const answer = (records) => (records.includes(5) ? 500 : 200);
      const { stored, rejected } = await outcomeOf(items, answer, { ...options, method: 'PUT' }, 1);
      expect([byKey(lastWrites(stored)), rejected]).toEqual([byKey(upTo(60).toSpliced(5, 1)), [5]]);
    });
  });

  it('takes a 404 for done when it repeats a DELETE', async () => {
    const deleted = new Set();
    const answer = ([id]) => (id === 0 ? 500 : deleted.has(id) ? 404 : deleted.add(id) && 200);
    const outcome = await outcomeOf(upTo(4), answer, { method: 'DELETE' });
    expect(outcome).toMatchObject({ status: 'done', stored: [1, 2, 3], rejected: [0] });
  });

  it('repeats what the server took of a batch that it took in part', async () => {
    const onResponse = (_, batch) => {
      if (batch.includes(2)) throw new PartialWriteError(new Map([[1, new Error('No.')]]));
    };
    let isUp = false;
    const answer = (records) => {
      isUp ||= records.includes(2);
      return isUp ? 200 : 500;
    };
    const outcome = await outcomeOf([[0], [1, 2]], answer, { method: 'PUT', onResponse });
    expect(outcome).toMatchObject({ stored: [1, 2, 0, 1], rejected: [2] });
  });

  it('lets one request at most overtake within a batch', () => {
    const check = async (length) => {
      const sizes = [];
      const answer = (records, number) =>
        number <= length ? 500 : sizes.push(records.length) && 200;
      const { stored } = await outcomeOf([upTo(32)], answer);
      const first = stored.slice(0, sizes[0]);
      expect(stored.slice(first.length)).toEqual(upTo(32).filter((one) => !first.includes(one)));
    };
    return fc.assert(fc.asyncProperty(fc.nat(100), check), { numRuns: 6 });
  });

  it('still fails once the attempts that the user has set are used up', async () => {
    const retry = { attempts: 2, delayMs: 0 };
    expect(await outcomeOf(upTo(40), () => 500, { retry })).toMatchObject({ status: 500 });
  });
});

describe('a slow link', () => {
  it('carries a large body once, though that takes longer than timeoutMs', async () => {
    const { url, requests } = await endpoint();
    const proxy = await startProxy({ port: Number(new URL(url).port) });
    onTestFinished(proxy.stop);
    proxy.slow(1_000_000);
    const body = 'é'.repeat(500_000);
    await send([1], `http://${proxy.host}:${proxy.port}`, { body, timeoutMs: 300 });
    expect(requests.map((request) => request.body === body)).toEqual([true]);
    expect(requests[0].headers).toMatchObject({
      'content-length': '1000000',
      'content-type': 'text/plain;charset=UTF-8',
    });
  });

  it('carries an answer that keeps coming', async () => {
    const { url, requests } = await endpoint(async (_, response) => {
      for (const digit of upTo(10)) await sleep(100, response.write(String(digit)));
      response.end();
    });
    const onResponse = vi.fn();
    await send([1], url, { timeoutMs: 600, onResponse });
    expect([requests.length, onResponse.mock.calls[0][0].body]).toEqual([1, '0123456789']);
  });
});
