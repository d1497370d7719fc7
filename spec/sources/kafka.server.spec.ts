import { createScheduler, parallel, run, scheduled, shard, sink, unbatch } from 'rx-sluice';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { Cluster } from '../../lib/systems/kafka/cluster.js';
import {
  counted,
  countsIn,
  embedded,
  meddle,
  started,
  totalIn,
  windowed,
} from '../support/exact.js';
import { openTopic, parse, range, until, warmedUp } from '../support/kafka.js';
import { startKafka } from '../support/servers/kafka.js';
import { startProxy } from '../support/servers/proxy.js';

let server;
beforeAll(async () => {
  server = await warmedUp(await startKafka());
});
afterAll(() => server.stop());

async function open(options) {
  const topic = await openTopic(server, options);
  onTestFinished(topic.close);
  return topic;
}

const byRest = (count) => ({ partition: (n) => n % count });
const ascending = (numbers) => numbers.toSorted((a, b) => a - b);
const snapshot = (source, options) => run(source.pipe(sink(() => undefined)), options);

function gate() {
  let release;
  const passed = new Promise((resolve) => (release = resolve));
  return { passed, release };
}

/** Reads numbers one by one. `before` is awaited for each. */
function reading(source, before = () => undefined, options = {}) {
  const [begun, seen] = [[], []];
  const handle = async (n) => {
    begun.push(n);
    await before(n);
    seen.push(n);
  };
  return {
    begun,
    seen,
    run: started(source.pipe(unbatch(), parallel(handle, { concurrency: 8 })), options),
  };
}

it('a partition with no leader is an outage, though the others and the group go on', async () => {
  const { read, add, offsets } = await open({ partitions: 2 });
  const events = [];
  const onEvent = ({ type }) => void (type !== 'retry' && events.push(type));
  const source = read({ decode: parse, retry: { maxDelayMs: 100 } });
  const { seen } = reading(source, undefined, { onEvent });
  await add([0, 1], byRest(2));
  await until(async () => expect(await offsets()).toEqual([1, 1]));
  const { leaderOf } = Cluster.prototype;
  const spy = vi.spyOn(Cluster.prototype, 'leaderOf').mockImplementation(function (place) {
    return place.partition === 1 ? { node: -1, epoch: -1 } : leaderOf.call(this, place);
  });
  onTestFinished(() => spy.mockRestore());
  events.length = 0;
  await until(() => expect(events).toContain('outage'));
  await add([2], byRest(2));
  await until(async () => expect(await offsets()).toEqual([2, 1]));
  expect(events.at(-1)).toBe('outage');
  spy.mockRestore();
  await add([3], byRest(2));
  await until(() => expect([ascending(seen), events.at(-1)]).toEqual([range(4), 'recovery']));
});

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

describe('a start', () => {
  it("at 'latest' is kept, so that what comes between two runs is read", async () => {
    const { add, all, topic } = await open();
    const options = { group: topic, startPosition: 'latest', decode: parse };
    await add([1]);
    expect(await all(options)).toEqual([]);
    await add([2]);
    expect(await all(options)).toEqual([2]);
  });

  it('at a Date takes the messages from then on', async () => {
    const { add, all } = await open({ partitions: 2 });
    await add([10, 11, 20, 30], { ...byRest(2), timestamp: (n) => Date.now() - 60_000 + 1000 * n });
    const startPosition = new Date((await all()).find((one) => parse(one) === 20).timestamp);
    expect(await all({ startPosition, decode: parse })).toEqual([20, 30]);
  });

  it('fails for a topic that does not exist', async () => {
    const { read } = await open();
    await expect(snapshot(read({ topic: 'missing' }))).rejects.toThrow(
      'readKafka: there is no topic missing.',
    );
  });

  it('is needed again for a topic that is made anew while it is read', async () => {
    const { topic, admin, create, add, read } = await open();
    await add([0]);
    const { seen, run } = reading(read({ decode: parse }, { metadataMaxAge: 100 }));
    await until(() => expect(seen).toEqual([0]));
    await admin.deleteTopics({ topics: [topic] });
    await until(create);
    // Whichever it meets first.
    await expect(run.done).rejects.toThrow(/was made anew|there is no topic|is past the end/);
  });

  it('at an offset that was deleted is reported', async () => {
    const { topic, admin, add, all } = await open();
    const options = { group: topic, decode: parse };
    await add([0]);
    await all(options);
    await add([1, 2, 3]);
    await admin.deleteRecords({
      topics: [{ name: topic, partitions: [{ partition: 0, offset: 3n }] }],
    });
    const problem = `offsets 1 to 2 of partition 0 of ${topic} were deleted before they were read.`;
    await expect(all(options)).rejects.toThrow(
      `${problem} It now begins at offset 3. To go on all the same, set ifOutOfRange`,
    );
  });

  it('past the end is reported, and may go on at the start', async () => {
    const { topic, admin, add, read } = await open();
    await add([0, 1]);
    const partitionOffsets = [{ partition: 0, offset: 9n }];
    await admin.alterConsumerGroupOffsets({
      groupId: topic,
      topics: [{ name: topic, partitionOffsets }],
    });
    await expect(snapshot(read({ snapshot: true }))).rejects.toThrow(
      'offset 9 is past the end of partition 0',
    );
    const warnings = [];
    const log = { debug() {}, info() {}, error() {}, warn: (line) => warnings.push(line) };
    const { seen, run } = reading(
      read({ snapshot: true, decode: parse, ifOutOfRange: 'earliest' }),
      undefined,
      { log },
    );
    await run.done;
    expect(seen).toEqual([0, 1]);
    expect(warnings).toContainEqual(expect.stringContaining('It now begins at offset 0.'));
  });
});

describe('partitions', () => {
  it('pause alone when their records do not finish', async () => {
    const { add, read, offsets } = await open({ partitions: 2 });
    await add(range(10_000), byRest(2));
    const stuck = gate();
    const handle = (n) => (n % 2 === 0 ? stuck.passed : undefined);
    started(
      read({ decode: parse }).pipe(
        unbatch(),
        shard((n) => n % 2, handle),
      ),
    );
    await until(async () => expect(await offsets()).toEqual([0, 5000]));
    stuck.release();
    await until(async () => expect(await offsets()).toEqual([5000, 5000]));
  });

  it('are read up to maxPending past a slow record, and their offset stays before it', async () => {
    const { add, read, offsets } = await open({ partitions: 2 });
    await add(range(400), byRest(2));
    const slow = gate();
    const { seen, run } = reading(
      read({ decode: parse, maxPending: 50 }),
      (n) => n === 20 && slow.passed,
    );
    await until(async () => expect([await offsets(), seen.length]).toEqual([[10, 200], 200 + 59]));
    await until(() => expect(run.stats().stages[0].lag).toBe(140));
    slow.release();
    await until(async () => expect(await offsets()).toEqual([200, 200]));
  });

  it("are the parts of a scheduled batch, in each one's order", async () => {
    const { add, read } = await open({ partitions: 4 });
    await add(range(2000), byRest(4));
    const [parts, widths] = [[[], [], [], []], []];
    await run(
      read({ decode: parse, snapshot: true }).pipe(
        scheduled(createScheduler({ partitions: 10 }), (part, { partition }) =>
          parts[partition].push(...part),
        ),
        sink((results) => widths.push(results.length)),
      ),
    );
    expect(parts).toEqual(range(4).map((rest) => range(500).map((n) => 4 * n + rest)));
    expect(Math.max(...widths)).toBeLessThanOrEqual(4);
  });

  it('of several topics are read, as are those that a topic gains', async () => {
    const [one, two] = [await open(), await open()];
    await Promise.all([one.add([1]), two.add([2])]);
    const { seen } = reading(
      one.read({ topic: [one.topic, two.topic], decode: parse }, { metadataMaxAge: 100 }),
    );
    await until(() => expect(seen).toHaveLength(2));
    await two.admin.createPartitions({
      topics: [{ name: two.topic, count: 2, assignments: null }],
    });
    await until(() => two.add([3], { partition: () => 1 }));
    await until(() => expect(ascending(seen)).toEqual([1, 2, 3]));
  });
});

describe('a group', () => {
  it('hands partitions over with no repeat, once the records under way are finished', async () => {
    const { add, read, members } = await open({ partitions: 2 });
    await add(range(20), byRest(2));
    const slow = gate();
    const first = reading(read({ decode: parse, revokeMs: 600_000 }), (n) => n < 2 && slow.passed);
    await until(() => expect(first.begun).toHaveLength(20));
    const second = reading(read({ decode: parse }));
    await until(async () => expect(await members()).toHaveLength(2));
    slow.release();
    let added = 20;
    await until(async () => {
      await add([added++, added++], byRest(2));
      expect(second.seen).not.toEqual([]);
    });
    await until(() => expect(ascending([...first.seen, ...second.seen])).toEqual(range(added)));
    await first.run.drain();
    await add([added++, added++], byRest(2));
    await until(() => expect(ascending([...first.seen, ...second.seen])).toEqual(range(added)));
  });

  it('keeps a member whose handler outlasts its session', async () => {
    const [{ add, read, members, offsets }, other] = [await open(), await open()];
    await add([0]);
    const slow = gate();
    const { begun } = reading(read({ decode: parse, sessionMs: 8000 }), () => slow.passed);
    await until(() => expect(begun).toEqual([0]));
    const before = await members();
    // The broker's own clock: a member with a longer session falls silent, and is dropped.
    const proxy = await startProxy(server);
    onTestFinished(proxy.stop);
    const silent = reading(other.read({ sessionMs: 9000 }, { via: proxy }));
    await other.add([0]);
    await until(() => expect(silent.seen).toHaveLength(1));
    proxy.sever();
    await until(async () => expect(await other.members()).toEqual([]));
    slow.release();
    await until(async () => expect(await offsets()).toEqual([1]));
    expect([await members(), begun]).toEqual([before, [0]]);
  });

  it('does not commit late for a partition that it has given up', async () => {
    const { add, read, offsets, members } = await open({ partitions: 2 });
    await add([0, 1], byRest(2));
    const slow = gate();
    const first = reading(read({ decode: parse, revokeMs: 0 }), () => slow.passed);
    await until(() => expect(first.begun).toHaveLength(2));
    const second = reading(read({ decode: parse }));
    await until(() => expect(second.seen).toHaveLength(1));
    const [moved] = second.seen;
    await add([moved + 2, moved + 4], byRest(2));
    await until(async () => expect((await offsets())[moved]).toBe(3));
    slow.release();
    await until(async () => expect((await offsets())[1 - moved]).toBe(1));
    expect([(await offsets())[moved], (await members()).length]).toEqual([3, 2]);
  });

  it('takes back a member that it has dropped, which loses nothing', async () => {
    const { add, read, offsets, evict } = await open();
    const slow = gate();
    await add([0]);
    const { begun } = reading(read({ decode: parse }), () => slow.passed);
    await until(() => expect(begun).toEqual([0]));
    await evict();
    await until(() => expect(begun).toEqual([0, 0]));
    slow.release();
    await until(async () => expect(await offsets()).toEqual([1]));
  });

  it("is shared with the client's own consumer", async () => {
    const { topic, add, read, consumer } = await open({ partitions: 2 });
    const { seen } = reading(read({ decode: parse }));
    await add([0]);
    await until(() => expect(seen).toEqual([0]));
    const theirs = consumer({ maxWaitTime: 100 });
    onTestFinished(() => theirs.close(true));
    await theirs.consume({ topics: [topic] });
    await until(() =>
      expect(theirs.assignments).toEqual([{ topic, partitions: [expect.any(Number)] }]),
    );
    await add([1], { partition: () => 1 - theirs.assignments[0].partitions[0] });
    await until(() => expect(seen).toEqual([0, 1]));
  });
});

describe('with a store', () => {
  it('a rollback reads again, and keeps its place in the group', async () => {
    const [{ add, read, members }, db] = [await open(), await embedded()];
    let meddling;
    await add([0]);
    const run = started(
      counted(read({ decode: parse }), countsIn(db), (n) => n === 1 && (meddling ??= meddle(db))),
    );
    await until(async () => expect(await totalIn(db)).toBe(1));
    const before = await members();
    await add([1]);
    await until(async () => expect(await totalIn(db)).toBe(1002));
    expect([run.stats().commits.rollbacks, await members()]).toEqual([1, before]);
    await run.drain();
    expect(await members()).toEqual([]);
  });

  it('a partition that is far behind holds the watermark', async () => {
    const [{ add, read }, db] = [await open({ partitions: 2 }), await embedded()];
    await add([5, 100], { partition: () => 0 });
    const { windows, late, seen } = windowed(read({ decode: parse }), db);
    await until(() => expect(seen).toHaveLength(2));
    await add([6, 10], { partition: () => 1 });
    await until(() => expect(windows).toEqual([[0, 2]]));
    expect(late).toEqual([]);
  });

  it('a topic that was made anew is reported', async () => {
    const [{ topic, admin, create, add, read, all }, db] = [await open(), await embedded()];
    const count = (options) => run(counted(read({ snapshot: true, ...options }), countsIn(db)));
    await add([0]);
    await count();
    await admin.deleteTopics({ topics: [topic] });
    await until(create);
    await until(async () => expect(await all()).toEqual([]));
    await add([1, 2]);
    await expect(count()).rejects.toThrow('that topic has been made anew since');
    await count({ ifOutOfRange: 'earliest' });
    expect(await totalIn(db)).toBe(3);
  });
});

it('a relay waits for a broker that is killed, and loses nothing', async () => {
  const [from, to] = [await open(), await open()];
  const slow = gate();
  await from.add(range(100));
  const hold = parallel(async (numbers) => (numbers.includes(50) && (await slow.passed), numbers), {
    concurrency: 1,
  });
  const relay = started(from.read({ decode: parse, batchSize: 10 }).pipe(hold, to.sink()));
  await until(async () => expect((await from.offsets())[0]).toBeGreaterThan(0));
  await server.kill();
  slow.release();
  await server.start();
  await from.add([100], { retry: { attempts: 100 } });
  await until(async () => expect(await from.offsets()).toEqual([101]));
  await relay.drain();
  expect([...new Set(await to.all({ decode: parse }))]).toEqual(range(101));
});
