import { run } from 'rx-sluice';
import { describe, expect, it } from 'vitest';
import {
  counted,
  countsIn,
  embedded,
  meddle,
  started,
  totalIn,
  windowed,
} from '../../support/exact.js';
import { parse, until } from '../../support/kafka.js';
import { open } from './rig.js';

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
