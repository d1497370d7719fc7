import { setTimeout as sleep } from 'node:timers/promises';
import { batch, sequential, sink, unbatch } from 'rx-sluice';
import { receiveHttp } from 'rx-sluice/http';
import { bufferCount, pipe } from 'rxjs';
import { expect, it } from 'vitest';
import { deferred, upTo } from '../../support/flow.js';
import { begin, post, receiver, started } from './receiver.js';

async function receiverBefore(stages, options = {}) {
  const [listening, written] = [deferred(), []];
  const source = receiveHttp({
    port: 0,
    onListening: listening.resolve,
    decode: Number,
    ...options,
  });
  const run = started(
    source.pipe(
      unbatch(),
      stages,
      sink((item) => written.push(item)),
    ),
  );
  return { ...(await listening.promise), run, written };
}

it.each([
  ['batch', batch({ maxWaitMs: null })],
  ['bufferCount', bufferCount(500)],
])('flushes a %s that would keep a sender waiting', async (_, gather) => {
  const { url, written } = await receiverBefore(gather, { flushMs: 20 });
  for (const body of [[1, 2], [3]]) expect(await post(url, body)).toMatchObject({ status: 200 });
  expect(written).toEqual([[1, 2], [3]]);
});

it('flushes for the oldest sender while others trickle in', async () => {
  const options = { flushMs: 60_000, maxWaitMs: 50 };
  const { url } = await receiverBefore(batch({ maxWaitMs: null }), options);
  expect(await post(url, [1])).toMatchObject({ status: 200 });
});

it('flushes at once when it is full of accepted records', async () => {
  const flushed = deferred();
  const options = { reply: 'accepted', maxPendingRecords: 2, flushMs: null };
  const { url } = await receiverBefore(pipe(bufferCount(9), sink(flushed.resolve)), options);
  await post(url, [1, 2]);
  expect(await flushed.promise).toEqual([1, 2]);
});

it('lets a batch gather senders who come one after another', async () => {
  const { url, written } = await receiverBefore(batch({ size: 4 }));
  await Promise.all(upTo(4).map((n) => sleep(30 * n).then(() => post(url, [n]))));
  expect(written.map(({ length }) => length)).toEqual([4]);
});

it('does not cut an upload that is still sending', async () => {
  const { sending, answer } = begin((await receiver({ bodyTimeoutMs: 500 })).url);
  for (const part of '{"slow":1}') await sleep(100, sending.write(part));
  sending.end();
  expect(await answer).toMatchObject({ status: 200, records: 1 });
});

it('ends a drain by turning away what a slow pipeline has not come to', async () => {
  const begun = deferred();
  const slow = sequential(begun.resolve, { rateLimit: { limit: 10, perMs: 50 } });
  const { url, run } = await receiverBefore(slow);
  const answer = post(url, upTo(9000));
  await begun.promise;
  await run.drain();
  expect(await answer).toMatchObject({ status: 503 });
}, 30_000);
