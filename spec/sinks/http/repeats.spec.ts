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
