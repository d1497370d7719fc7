// What befalls a sink in service: large records, a bad link, a kill and a slow drain.
import type { RunHandle } from '../../kernel/flow/start.js';
import { TestDownstream } from './downstream.js';
import { hasServer, LARGE, Launch, SLOW } from './faults.js';
import {
  demandAll,
  demandExactly,
  demandOrder,
  demandText,
  idsOf,
  makeRecords,
} from './records.js';
import type { TestRecord } from './records.js';
import type { StageCase, StageRig } from './stage-rig.js';
import type { TestUpstream } from './upstream.js';

/** Sources and `batch` put about this many records of 1 MB in a batch. */
const LARGE_BATCH = 4;
/** So many cross a slow link well within the time for which the sink bears silence. */
const SHORT_WRITE = 10;

/** Makes the sink as a new process would. */
async function launch(rig: StageRig, { isLinkBad = false } = {}): Promise<Launch> {
  const launched = new Launch(rig.check, rig.subject);
  rig.operator = await launched.make(rig.fixture, isLinkBad);
  rig.downstream = new TestDownstream(rig.check);
  return launched;
}

/** A source that acknowledges, since a sink may start afresh behind any other. */
function sourceOf(
  rig: StageRig,
  records: readonly TestRecord[],
  size: number,
  ending?: 'idle',
): TestUpstream {
  const batches = Array.from({ length: Math.ceil(records.length / size) }, (_, nth) =>
    records.slice(nth * size, (nth + 1) * size),
  );
  return rig.upstream({ onAck: () => undefined, ending }, batches);
}

const storedBy = async (rig: StageRig): Promise<readonly TestRecord[]> =>
  (await rig.check.wait('stored()', rig.stored())) ?? [];

async function demandStoredOnce(
  rig: StageRig,
  upstream: TestUpstream,
  bytes: number,
): Promise<void> {
  const stored = await storedBy(rig);
  demandExactly(rig.check, 'stored', stored, upstream.read);
  demandText(rig.check, stored, bytes);
  demandExactly(rig.check, 'acknowledged', upstream.acknowledged, upstream.read);
}

const untilRead = (
  rig: StageRig,
  upstream: TestUpstream,
  count: number,
  run: RunHandle,
): Promise<void> =>
  rig.check.until('its input to be read', () => upstream.read.length >= count, run);

export const sinkFaultCases = (): StageCase[] => [
  {
    rule: 'bounded',
    claim: 'with large records, holds few of them',
    test: async (rig, check) => {
      await launch(rig);
      const upstream = sourceOf(rig, makeRecords(LARGE.records, 0, LARGE.bytes), LARGE_BATCH);
      const { latch, finished } = rig.downstream;
      upstream.onRead = () => {
        const held = upstream.read.length - finished.length;
        const problem = `It held ${held} records of 1 MB, and may hold ${LARGE.mostHeld}.`;
        check.demand(held <= LARGE.mostHeld, problem);
      };
      latch.close();
      const run = rig.start(upstream.source);
      await rig.downstream.stalled(run);
      await check.quiet(() => upstream.read.length);
      latch.open();
      await rig.finish(run);
      await demandStoredOnce(rig, upstream, LARGE.bytes);
    },
  },
  {
    rule: 'no silent drop',
    claim: 'on a slow link, stores every record once',
    appliesTo: hasServer,
    test: async (rig, _check, { faults }) => {
      const launched = await launch(rig, { isLinkBad: true });
      launched.slowDown();
      const size = faults && faults.wholeWrites ? SHORT_WRITE : SLOW.records;
      const upstream = sourceOf(rig, makeRecords(SLOW.records, 0, SLOW.bytes), size);
      await rig.finish(rig.start(upstream.source));
      launched.demandUsed();
      await demandStoredOnce(rig, upstream, SLOW.bytes);
    },
  },
  {
    rule: 'no silent drop',
    claim: 'on a silent link, replaces its connection',
    appliesTo: hasServer,
    test: async (rig, check) => {
      const launched = await launch(rig, { isLinkBad: true });
      const upstream = sourceOf(rig, makeRecords(300), 10);
      const run = await rig.startAndStall(upstream, 10);
      launched.demandUsed();
      launched.proxy.freeze();
      rig.downstream.latch.open();
      await rig.finish(run);
      demandAll(check, 'were not stored', await storedBy(rig), upstream.read);
      demandExactly(check, 'acknowledged', upstream.acknowledged, upstream.read);
    },
  },
  {
    rule: 'at least once',
    claim: 'killed and started again, keeps what earlier runs wrote',
    test: async (rig, check, { order = 'all' }) => {
      const records = makeRecords(300);
      await launch(rig);
      await rig.finish(rig.start(sourceOf(rig, records.slice(0, 100), 10).source));

      const doomed = await launch(rig);
      const upstream = sourceOf(rig, records.slice(100, 200), 10, 'idle');
      const run = rig.start(upstream.source);
      await untilRead(rig, upstream, 100, run);
      await doomed.kill(run);

      const acknowledged = new Set(idsOf(upstream.acknowledged));
      const left = records.slice(100).filter(({ id }) => !acknowledged.has(id));
      await launch(rig);
      await rig.finish(rig.start(sourceOf(rig, left, 10).source));
      const stored = await storedBy(rig);
      demandAll(check, 'are gone after a restart', stored, records);
      demandOrder(check, stored, order);
    },
  },
  {
    rule: 'drain',
    claim: 'drained on a slow link, has only seconds of work left, and stores it',
    appliesTo: hasServer,
    test: async (rig, check) => {
      const launched = await launch(rig);
      launched.slowDown();
      const records = makeRecords(10 * SLOW.records, 0, SLOW.bytes);
      const upstream = sourceOf(rig, records, SHORT_WRITE / 2, 'idle');
      const run = rig.start(upstream.source);
      await check.until('a write to end', () => rig.downstream.finished.length > 0, run);
      const left = upstream.read.length - rig.downstream.finished.length;
      check.demand(left < records.length / 2, `The drain had ${left} records left to write.`);
      await rig.drain(run);
      launched.demandUsed();
      await demandStoredOnce(rig, upstream, SLOW.bytes);
    },
  },
];
