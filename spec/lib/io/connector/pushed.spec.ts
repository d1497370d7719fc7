import { parallel, unbatch } from 'rx-sluice';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { BrokerAway, Inbox } from '../../../../lib/io/connector/inbox.js';
import { pushedFeed } from '../../../../lib/io/connector/pushed.js';
import { connectorSource } from '../../../../lib/io/connector/source.js';
import { started } from '../../../support/exact.js';
import { upTo } from '../../../support/flow.js';

/** A broker that sends each link all that is unacknowledged. */
function brokerOf(count) {
  const [left, links] = [new Set(upTo(count)), []];
  async function open() {
    const [inbox, sent] = [new Inbox(), [...left]];
    sent.forEach((message, at) => inbox.push({ message, tag: at + 1, bytes: 1 }));
    const acknowledge = (tags) => tags.forEach((tag) => left.delete(sent[tag - 1]));
    links.push({ inbox, acknowledge, taken() {}, isStarved: () => false, close: async () => {} });
    return links.at(-1);
  }
  const feedOf = (context) => pushedFeed(context, { open, recordsOf: async (all) => all });
  const source = connectorSource('broker', { batchSize: 1 }, feedOf);
  return {
    left,
    links,
    open,
    feedOf,
    source,
    cut: () => links.at(-1).inbox.end(new BrokerAway('cut')),
  };
}

const useClock = () => vi.useFakeTimers({ toNotFake: ['queueMicrotask', 'nextTick'] });

test('whenever links are lost, only finished messages are acknowledged, and all are in the end', () => {
  useClock();
  const steps = fc.array(fc.oneof(fc.constant('cut'), fc.nat(20)), { maxLength: 30 });
  return fc.assert(
    fc.asyncProperty(steps, async (moves) => {
      const [{ left, source, cut }, running, finished] = [brokerOf(8), [], new Set()];
      const work = (id) => new Promise((resolve) => running.push(() => resolve(finished.add(id))));
      const run = started(source.pipe(unbatch(), parallel(work, { concurrency: 4 })));
      await vi.advanceTimersByTimeAsync(200);
      for (let at = 0; at < moves.length || running.length > 0; at++) {
        const move = moves[at] ?? 0;
        if (move === 'cut') cut();
        else running.splice(move % running.length, 1)[0]?.();
        await vi.advanceTimersByTimeAsync(200);
        expect(upTo(8).filter((id) => !left.has(id) && !finished.has(id))).toEqual([]);
      }
      expect([...left]).toEqual([]);
      run.abort();
      await vi.advanceTimersByTimeAsync(1000);
    }),
    { numRuns: 15 },
  );
});

test('a tag of a link that has ended is not acknowledged on the next, even as that one opens', async () => {
  useClock();
  const ackAfter = async (turns) => {
    const { left, links, open } = brokerOf(2);
    const held = [];
    async function reopen() {
      // The next link gives its first tag to the other message.
      const [first] = held;
      if (first) [...left].toReversed().forEach((one) => left.delete(one) && left.add(one));
      const link = await open();
      let wait = Promise.resolve();
      for (let turn = 0; turn < turns; turn++) wait = wait.then();
      if (first) void wait.then(() => feed.ack(first));
      return link;
    }
    const feed = pushedFeed({}, { open: reopen, recordsOf: async (all) => all });
    const deliveries = feed.read(new AbortController().signal);
    held.push((await deliveries.next()).value);
    links[0].inbox.end(new BrokerAway('cut'));
    const next = deliveries.next();
    await vi.advanceTimersByTimeAsync(200);
    expect([(await next).value.records, left.has(1)]).toEqual([[1], true]);
  };
  for (const turns of upTo(5)) await ackAfter(turns);
});

test('a message that is given up while the source goes on comes again on a new link', async () => {
  useClock();
  const { links, feedOf } = brokerOf(1);
  const feed = feedOf({ hasStopped: () => false });
  const deliveries = feed.read(new AbortController().signal);
  feed.nack((await deliveries.next()).value);
  const again = deliveries.next();
  await vi.advanceTimersByTimeAsync(2000);
  expect([(await again).value.records, links.length]).toEqual([[0], 2]);
});
