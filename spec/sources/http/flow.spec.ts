import fc from 'fast-check';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { deferred, never, sorted, upTo } from '../../support/flow.js';
import { askedToRetry, receiver, stall } from './receiver.js';

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 5 });

/** A receiver whose sink waits for `gate`. `admitted(n)` resolves once it has taken n records. */
async function gated(options = {}) {
  const gate = deferred();
  const decode = vi.fn((value) => value);
  const receiving = await receiver({ flushMs: null, decode, ...options }, () => gate.promise);
  const admitted = (count) => until(() => expect(decode).toHaveBeenCalledTimes(count));
  return { ...receiving, gate, admitted };
}

describe('replies', () => {
  it('answers only when every batch with a part of the request is written', async () => {
    const last = deferred();
    const write = ([first]) => first === 4 && last.promise;
    const { post, batches } = await receiver(
      { batchSize: 2, flushMs: null, decode: Number },
      write,
    );
    const onAnswer = vi.fn((answer) => answer);
    const answer = post(upTo(5)).then(onAnswer);
    await until(() => expect(batches).toEqual([[0, 1], [2, 3], [4]]));
    await post('{a round trip');
    expect(onAnswer).not.toHaveBeenCalled();
    last.resolve();
    expect(await answer).toMatchObject({ status: 200, records: 5 });
  });

  it('lets waiting requests share batches, and keeps no partial one', async () => {
    const { post, batches, gate, admitted } = await gated({ batchSize: 20 });
    const answers = upTo(50).map((id) => post([id]));
    await admitted(50);
    gate.resolve();
    for (const answer of answers) expect(await answer).toMatchObject({ status: 200 });
    expect(sorted(batches.flat())).toEqual(upTo(50));
    // The first go alone, while the sink's queue has room. All the others waited together.
    expect(batches.at(-2)).toHaveLength(20);
  });

  it("answers 202 at once with reply: 'accepted', and fills its batches", async () => {
    const { post, batches, gate, run } = await gated({ reply: 'accepted', batchSize: 3 });
    for (const id of upTo(4)) expect(await post([id])).toMatchObject({ status: 202 });
    gate.resolve();
    await run.drain();
    expect(batches).toEqual([[0, 1, 2], [3]]);
  });

  it('ends a batch that it has no room to fill', async () => {
    const { post, batches } = await gated({ reply: 'accepted', maxPendingRecords: 2 });
    await post([0]);
    await post([1]);
    await until(() => expect(batches).toEqual([[0, 1]]));
  });
});

describe('when full', () => {
  it.each([{ maxPendingRecords: 3 }, { maxPendingBytes: 9 }])(
    'answers 429 at %j, until there is room',
    async (limit) => {
      const { post, gate, admitted, batches } = await gated(limit);
      const first = post([1, 2, 3]);
      await admitted(3);
      expect(await post([4])).toMatchObject(askedToRetry(429));
      gate.resolve();
      await first;
      expect(await post([4])).toMatchObject({ status: 200 });
      expect(batches).toEqual([[1, 2, 3], [4]]);
    },
  );

  it('counts a body that is still arriving, until its sender vanishes', async () => {
    const { url, post } = await receiver({ maxPendingBytes: 100 });
    const { sending } = await stall(url, ' '.repeat(99));
    await until(async () => expect(await post({})).toMatchObject({ status: 429 }));
    sending.destroy();
    await until(async () => expect(await post('{}'.padEnd(100))).toMatchObject({ status: 200 }));
  });

  it('gives no room to a length that is only declared', async () => {
    const { url, post } = await receiver({ maxPendingBytes: 100 });
    await stall(url, '[', { 'content-length': 100 });
    expect(await post({})).toMatchObject({ status: 200 });
  });

  it('answers 408 to a silent body, and frees its room', async () => {
    const { url, post } = await receiver({ maxPendingBytes: 100, bodyTimeoutMs: 20 });
    const { answer } = await stall(url, ' '.repeat(99));
    expect(await answer).toMatchObject({ status: 408 });
    await until(async () => expect(await post({})).toMatchObject({ status: 200 }));
  });

  it('writes exactly what it confirms, in order and within its bounds', () => {
    const sizes = fc.array(fc.nat(6), { maxLength: 12 });
    const limit = fc.integer({ min: 1, max: 10 });
    const reply = fc.constantFrom('finished', 'accepted');
    const check = async (sizes, batchSize, maxPendingRecords, reply) => {
      const gate = deferred();
      const options = { batchSize, maxPendingRecords, reply, flushMs: null, decode: String };
      const isStalled = reply === 'accepted';
      const { post, batches, run } = await receiver(options, () =>
        isStalled ? gate.promise : nextTurn(),
      );
      const bodies = sizes.map((size, at) => upTo(size).map((id) => `${at}:${id}`));
      const answers = await Promise.all(bodies.map((body) => post(body)));
      gate.resolve();
      await run.drain();
      const written = batches.flat();
      for (const [at, { status }] of answers.entries()) {
        expect([isStalled ? 202 : 200, 429]).toContain(status);
        const own = written.filter((record) => record.startsWith(`${at}:`));
        expect(own).toEqual(status === 429 ? [] : bodies[at]);
      }
      expect(batches.filter(({ length }) => length === 0 || length > batchSize)).toEqual([]);
      if (isStalled) expect(written.length).toBeLessThan(maxPendingRecords + 6);
    };
    return fc.assert(fc.asyncProperty(sizes, limit, limit, reply, check), { numRuns: 30 });
  });
});

describe('ending', () => {
  it('drained, finishes what it took and answers 503 to the rest', async () => {
    const { url, post, gate, admitted, run, batches } = await gated();
    const taken = upTo(8).map((id) => post([id]));
    await admitted(8);
    const slow = await stall(url, '[');
    const drained = run.drain();
    expect(await slow.answer).toMatchObject(askedToRetry(503));
    expect(await post([9])).toMatchObject(askedToRetry(503));
    gate.resolve();
    await drained;
    for (const answer of taken) expect(await answer).toMatchObject({ status: 200 });
    expect(sorted(batches.flat())).toEqual(upTo(8));
    await expect(post([9])).rejects.toThrow('ECONNREFUSED');
  });

  it.each([
    ['fails', ({ gate }) => gate.reject(new Error('boom'))],
    ['is aborted', ({ run }) => run.abort()],
  ])('answers 503 to every waiting request when the run %s', async (_, end) => {
    const receiving = await gated({ batchSize: 1 });
    const answers = upTo(10).map((id) => receiving.post([id]));
    await receiving.admitted(10);
    answers.push((await stall(receiving.url, '[')).answer);
    end(receiving);
    for (const answer of answers) expect(await answer).toMatchObject(askedToRetry(503));
    await expect(receiving.run.done).rejects.toThrow();
  });

  it('finishes the records of a sender that has gone', async () => {
    const { url, gate, admitted, run, batches } = await gated();
    const { sending } = await stall(url, '[1]', { 'content-length': 3 });
    await admitted(1);
    sending.destroy();
    gate.resolve();
    await run.drain();
    expect(batches).toEqual([[1]]);
  });

  it('does not wait for a verify that hangs', async () => {
    const verify = vi.fn(never);
    const { post, run } = await receiver({ verify });
    const answer = post({});
    await until(() => expect(verify).toHaveBeenCalled());
    await run.drain();
    expect(await answer).toMatchObject(askedToRetry(503));
  });
});
