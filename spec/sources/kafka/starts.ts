import { describe, expect, it } from 'vitest';
import { parse, until } from '../../support/kafka.js';
import { byRest, open, reading, snapshot } from './rig.js';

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
