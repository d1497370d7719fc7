import { pull, run, TimeoutError } from 'rx-sluice';
import { toHttp } from 'rx-sluice/http';
import { describe, expect, it, vi } from 'vitest';
import { upTo } from '../../support/flow.js';
import { endpoint, send } from './endpoint.js';

const keysOf = (requests) => requests.map(({ headers }) => headers['idempotency-key']);

describe('a repeated request', () => {
  it('has the key of its first attempt, and an equal record has another', async () => {
    const { url, requests } = await endpoint(({ number }) => (number % 2 ? 503 : 200));
    await send([1, 1], url);
    const [first, second, third, fourth] = keysOf(requests);
    expect([second, fourth]).toEqual([first, third]);
    expect(first).not.toBe(third);
  });

  it('has the body of an attempt that may have worked, and else a new key for a new body', async () => {
    const { url, requests } = await endpoint(({ number }) => [503, 502, 200][number - 1]);
    let clock = 0;
    await send([1], url, { body: () => new URLSearchParams({ at: `${++clock}` }) });
    expect(requests.map(({ body }) => body)).toEqual(['at=1', 'at=2', 'at=2']);
    const [first, second, third] = keysOf(requests);
    expect([second === first, third === second]).toEqual([false, true]);
  });

  it.each([
    ['is fixed', { 'idempotency-key': 'k0' }],
    ["is a batch's first id", ([id]) => ({ 'idempotency-key': `k${id}` })],
  ])("is the only one to share the user's key, which %s", async (_, headers) => {
    const [answers, stored, rejected] = [new Map(), [], []];
    const { url, requests } = await endpoint(({ headers, body }) => {
      const [key, records] = [headers['idempotency-key'], JSON.parse(body)];
      if (answers.has(key)) return answers.get(key);
      if (!records.includes(3)) stored.push(...records);
      return answers.set(key, records.includes(3) ? 422 : 200).get(key);
    });
    const onError = ({ value }) => void rejected.push(value);
    await send([upTo(4), [4, 5], [4, 5]], url, { headers, onError });
    expect([stored, rejected]).toEqual([[0, 1, 2, 4, 5], [3]]);
    expect(keysOf(requests)[0]).toBe('k0');
  });

  it.each([
    ['POST', 3],
    ['PUT', 14],
  ])('is a %s that times out %i times at most', async (method, count) => {
    const { url } = await endpoint(() => undefined);
    const headers = vi.fn(() => ({}));
    const sent = send([1], url, { method, headers, timeoutMs: 10, retry: { delayMs: 0 } });
    await expect(sent).rejects.toThrow(TimeoutError);
    expect(headers).toHaveBeenCalledTimes(count);
  });

  it('is a DELETE that is done at a 404, if the attempt before may have worked', async () => {
    const lost = await endpoint(({ number }, response) => (number > 1 ? 404 : response.destroy()));
    await send([1], lost.url, { method: 'DELETE' });
    expect(lost.requests).toHaveLength(2);
    const busy = await endpoint(({ number }) => (number > 1 ? 404 : 429));
    await expect(send([1], busy.url, { method: 'DELETE' })).rejects.toMatchObject({ status: 404 });
  });
});

describe('a 500', () => {
  async function outcomeOf(items, isBad, options = {}) {
    const [stored, rejected, acknowledged] = [[], [], []];
    const { url } = await endpoint(({ body, number }) => {
      const records = [JSON.parse(body)].flat();
      if (records.some((record) => isBad(record, number))) return 500;
      stored.push(...records);
      return 200;
    });
    const onError = ({ value }) => void rejected.push(value);
    const source = pull(items, { ack: (item) => void acknowledged.push(item) });
    const sink = toHttp(url, { retry: { attempts: 3, delayMs: 0 }, onError, ...options });
    const status = await run(source.pipe(sink)).then(
      () => 'done',
      (error) => error.status,
    );
    return { status, stored, rejected, acknowledged: acknowledged.flat() };
  }
  const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

  describe.each([
    ['one at a time', upTo(12), {}],
    ['concurrently', upTo(12), { concurrency: 4 }],
    ['in batches', [upTo(6), upTo(12).slice(6)], {}],
  ])('sent %s', (_, items, options) => {
    it.each([[[0]], [[5]], [[11]], [[0, 1, 2, 7]]])('is the fault of %j', async (bad) => {
      const outcome = await outcomeOf(items, (record) => bad.includes(record), options);
      expect(outcome.status).toBe('done');
      expect(sorted(outcome.rejected)).toEqual(bad);
      expect(sorted([...outcome.stored, ...bad])).toEqual(upTo(12));
      expect(sorted(outcome.acknowledged)).toEqual(upTo(12));
    });

    it.each([0, 1])('is an outage if all get it after %i requests', async (good) => {
      const outcome = await outcomeOf(items, (_, number) => number > good, options);
      expect(outcome).toMatchObject({ status: 500, rejected: [] });
      expect(outcome.stored).toEqual(expect.arrayContaining(outcome.acknowledged));
    });
  });

  it('is an outage for the only record, and for a long run of them', async () => {
    for (const items of [[1], upTo(1000)]) {
      const outcome = await outcomeOf(items, () => true);
      expect(outcome).toMatchObject({ status: 500, rejected: [], acknowledged: [] });
    }
  });
});
