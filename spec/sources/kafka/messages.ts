import { describe, expect, it, onTestFinished } from 'vitest';
import { parse, range, until } from '../../support/kafka.js';
import { open, reading, snapshot } from './rig.js';

describe('messages', () => {
  it('keep their bytes, headers and time, and a tombstone is no empty value', async () => {
    const { topic, add, all } = await open();
    const headers = { twice: [Buffer.from('1'), Buffer.from([255])], none: [null] };
    const sent = [
      { key: Buffer.from([0, 255]), value: Buffer.from([128]), headers, timestamp: 5 },
      { key: Buffer.alloc(0), value: Buffer.alloc(0), headers: {}, timestamp: 1e12 },
      { key: null, value: null, headers: {}, timestamp: 0 },
    ];
    const pick = (name) => (message) => message[name];
    await add(sent, {
      key: pick('key'),
      encode: pick('value'),
      headers: pick('headers'),
      timestamp: pick('timestamp'),
    });
    expect(await all()).toEqual(
      sent.map((one, offset) => ({ topic, partition: 0, offset, ...one })),
    );
  });

  it("have the broker's time where the topic says so", async () => {
    const { add, all } = await open({ configs: { 'message.timestamp.type': 'LogAppendTime' } });
    await add([1, 2], { timestamp: (n) => n });
    for (const { timestamp } of await all()) expect(timestamp).toBeGreaterThan(1e12);
  });

  it('that cannot be decoded fail the run with their place, or go to onError', async () => {
    const { topic, add, read, offsets } = await open();
    await add(['1', '{', '3'], { encode: String });
    const options = { decode: parse, snapshot: true };
    await expect(snapshot(read(options))).rejects.toThrow(
      `readKafka: offset 1 in partition 0 of ${topic} cannot be decoded`,
    );
    const letters = [];
    await snapshot(read({ ...options, onError: ({ value }) => letters.push(value.offset) }));
    expect([letters, await offsets()]).toEqual([[1], [3]]);
  });

  it('of transactions come once those are committed, and the offset passes their markers', async () => {
    const { topic, producer, all, read, offsets } = await open();
    const writer = producer({
      idempotent: true,
      transactionalId: topic,
      retries: 200,
      retryDelay: 100,
    });
    onTestFinished(() => writer.close());
    async function transaction(n) {
      const own = await writer.beginTransaction();
      await own.send({ messages: [{ topic, value: Buffer.from(`${n}`) }] });
      return own;
    }
    await (await transaction(1)).commit();
    await (await transaction(2)).abort();
    await (await transaction(3)).commit();
    const last = await transaction(4);
    expect(await all({ decode: parse })).toEqual([1, 3]);
    expect(await all({ decode: parse, isolation: 'uncommitted' })).toEqual([1, 2, 3, 4]);
    const { seen } = reading(read({ decode: parse }));
    await last.abort();
    await until(async () => expect(await offsets()).toEqual([8]));
    expect(seen).toEqual([1, 3]);
  });

  it('are read across the gaps of compaction', async () => {
    const configs = {
      'cleanup.policy': 'compact',
      'segment.ms': 1,
      'min.cleanable.dirty.ratio': 0,
    };
    const { add, all, read, offsets } = await open({ configs });
    await add(range(100), { key: (n) => n % 3, timestamp: () => Date.now() - 60_000 });
    await add([100], { key: () => 'last' });
    await until(async () =>
      expect((await all()).map(({ offset }) => offset)).toEqual([97, 98, 99, 100]),
    );
    await snapshot(read({ snapshot: true }));
    expect(await offsets()).toEqual([101]);
  });
});
