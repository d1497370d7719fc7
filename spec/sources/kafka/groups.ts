import { describe, expect, it, onTestFinished } from 'vitest';
import { parse, range, until } from '../../support/kafka.js';
import { startProxy } from '../../support/servers/proxy.js';
import { ascending, byRest, gate, open, reading, server } from './rig.js';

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
