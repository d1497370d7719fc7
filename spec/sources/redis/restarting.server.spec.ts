import { randomUUID } from 'node:crypto';
import { run, sink, start } from 'rx-sluice';
import { readRedisStream } from 'rx-sluice/redis';
import { retry } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { deferred, never, sorted, upTo } from '../../support/flow.js';
import { numbers, until, useRedis } from '../../support/redis.js';

const rig = useRedis();
/** No test could wait this long. */
const patient = { ...numbers, consumer: undefined, batchSize: 5, claimAfterMs: 600_000 };
const consume = (options, write?, client = rig.redis) =>
  rig.consume(readRedisStream(client, { ...patient, ...options }), write);
const consumers = async () => (await rig.redis.xinfo('CONSUMERS', 's', 'g')).map((row) => row[1]);

async function snapshot(options, client?) {
  const { seen, handle } = consume({ snapshot: true, ...options }, undefined, client);
  await handle.done;
  return seen;
}

describe.each([undefined, 'me'])('a reader with the consumer %s', (consumer) => {
  it('takes up what its dead predecessor left, at once and first', async () => {
    await rig.add('s', upTo(100));
    const dead = consume({ consumer }, never);
    await dead.sees(5);
    dead.handle.abort();
    expect(await snapshot({ consumer })).toEqual(upTo(100));
    expect(await rig.pending('s')).toBe(0);
    expect((await consumers()).filter((name) => name !== 'me')).toEqual([]);
  });

  it.each(['sink', 'decode'])('keeps the order when retry() follows an error in %s', async (at) => {
    await rig.add('s', upTo(100));
    const failOnce = vi.fn().mockRejectedValueOnce(new Error('once'));
    const decode = async (entry) => {
      if (at === 'decode' && entry.id === '1-42') await failOnce();
      return numbers.decode(entry);
    };
    const written = new Set();
    const write = async (batch) => {
      if (at === 'sink' && batch.includes(42)) await failOnce();
      for (const n of batch) written.add(n);
    };
    const source = readRedisStream(rig.redis, { ...patient, consumer, decode, snapshot: true });
    await run(source.pipe(sink(write), retry(1)));
    expect([[...written], await rig.pending('s')]).toEqual([upTo(100), 0]);
  });

  it("leaves a live reader's entries to it, also after their connections were cut", async () => {
    await rig.add('s', upTo(100));
    const [proxy, written] = [await rig.proxy(), deferred()];
    const first = consume({ consumer }, () => written.promise, rig.client({ port: proxy.port }));
    await until(async () => expect(await rig.pending('s')).toBeGreaterThanOrEqual(20));
    const others = await snapshot({ consumer });
    proxy.cut();
    others.push(...(await snapshot({ consumer: 'third' })));
    written.resolve();
    await first.handle.drain();
    expect(sorted([...first.seen, ...others])).toEqual(upTo(100));
  });

  it('waits for a host that died with its sockets open, and keeps the order', async () => {
    await rig.add('s', upTo(100));
    const [proxy, claimAfterMs] = [await rig.proxy(), 700];
    const dead = consume({ consumer }, never, rig.client({ port: proxy.port }));
    await dead.sees(5);
    proxy.freeze();
    dead.handle.abort();
    expect(await snapshot({ consumer, claimAfterMs })).toEqual(upTo(100));
  });

  it('shares no name and keeps the order if it may not use channels', async () => {
    await rig.redis.acl('SETUSER', 'deaf', 'on', '>pw', '~*', '+@all', 'resetchannels');
    const client = rig.client({ username: 'deaf', password: 'pw' });
    await rig.add('s', upTo(100));
    const options = { consumer, claimAfterMs: 700 };
    const first = consume(options, never, client);
    await first.sees(5);
    const others = await snapshot(options, client);
    expect(others).not.toContain(0);
    first.handle.abort();
    expect([...(await snapshot(options, client)), ...others]).toEqual(upTo(100));
  });
});

it('gives each entry once to readers that start together under one name', async () => {
  await rig.add('s', upTo(500));
  const all = await Promise.all(upTo(3).map(() => snapshot({ consumer: 'me' })));
  expect([sorted(all.flat()), await rig.pending('s')]).toEqual([upTo(500), 0]);
});

it('ends no snapshot over the entries of a reader that died meanwhile', async () => {
  await rig.add('s', upTo(200));
  const dead = consume({}, never);
  await dead.sees(5);
  const { seen, handle } = consume({ snapshot: true }, () => dead.handle.abort());
  await handle.done;
  expect([sorted(seen), await rig.pending('s')]).toEqual([upTo(200), 0]);
});

it('waits for a consumer without a channel, says so, and then removes it', async () => {
  await rig.add('s', upTo(10));
  await rig.strand('s', `sluice-${randomUUID()}`, 4);
  const [seen, log] = [[], { ...console, warn: vi.fn() }];
  const source = readRedisStream(rig.redis, { ...patient, snapshot: true });
  const handle = start(source.pipe(sink((batch) => seen.push(...batch))), { log });
  await until(() =>
    expect(log.warn).toHaveBeenCalledWith(expect.stringMatching(/'sluice-.* lives/)),
  );
  expect(seen).toEqual([]);
  const [old] = await consumers();
  await rig.redis.xclaim('s', 'g', old, 0, '1-0', '1-1', '1-2', '1-3', 'IDLE', 3_600_000);
  await handle.done;
  expect([seen, await consumers()]).toEqual([upTo(10), []]);
});
