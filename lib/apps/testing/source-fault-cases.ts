// What befalls a source in service: large records, a bad link, a kill and a slow drain.
import { map } from 'rxjs';
import { shard } from '../../../operators/shard.js';
import { unbatch } from '../../../operators/unbatch.js';
import { sleep } from '../../base/clock.js';
import type { RunHandle } from '../../kernel/flow/start.js';
import { decodeState } from '../../strategies/stores/format.js';
import type { CheckRun } from './check-run.js';
import { CheckStore } from './check-store.js';
import type { CheckCase } from './check.js';
import { TestDownstream } from './downstream.js';
import { hasServer, LARGE, Launch, SLOW } from './faults.js';
import { demandAll, demandExactly, demandNone, demandOrder, demandText } from './records.js';
import { idsOf, recordsIn, type TestRecord } from './records.js';
import type { SourceRig, SourceSubject } from './source-rig.js';

/** More than a source reads ahead of a stage that takes its records one by one, and stalls. */
const BACKLOG = 2000;
/** In the middle of a read and of a batch of any usual size. */
const STALL_AT = 23;
/** The drain begins `after` this many records, and may have half of its default deadline's work. */
const DRAIN = { recordMs: 20, after: 75, mostLeft: 750 };
const POLL_MS = 50;
const COUNTED = 200;

/** Makes the source as a new process would, before a stage that takes records or whole batches. */
async function launch(
  rig: SourceRig,
  { isLinkBad = false, takesBatches = false } = {},
): Promise<Launch> {
  const launched = new Launch(rig.check, rig.subject);
  rig.source = await launched.make(rig.fixture, isLinkBad);
  rig.downstream = new TestDownstream(rig.check, takesBatches ? 'items' : 'records');
  return launched;
}

/** As `launch`, with a stage after the source that counts each record in `store`. */
async function launchCounting(rig: SourceRig, { state }: CheckStore): Promise<Launch> {
  const launched = await launch(rig);
  const count = shard(
    ({ id }: TestRecord) => id,
    (record, { state: times }) => {
      times.value = (times.value ?? 0) + 1;
      return Promise.resolve(record);
    },
    { state },
  );
  rig.source = rig.source.pipe(map(recordsIn), unbatch(), count);
  return launched;
}

/** Ends the run of a source whose link has gone silent. One that cannot resume may fail instead. */
async function recover(rig: SourceRig, run: RunHandle): Promise<void> {
  try {
    await rig.finish(run);
  } catch (error) {
    if (!rig.subject.acknowledges && run.stats().state === 'failed') return;
    throw error;
  }
  demandAll(rig.check, 'were lost', rig.downstream.finished, rig.records);
  await rig.demandAcknowledged('all');
}

async function untilAcknowledged(
  rig: SourceRig,
  check: CheckRun,
  records: readonly TestRecord[] = rig.downstream.finished,
): Promise<void> {
  const finished = idsOf(records);
  while (!check.isOver) {
    const acknowledged = await rig.acknowledged();
    const missing = finished.filter((id) => !acknowledged.has(id));
    if (missing.length === 0) return;
    await check.wait(`${missing.length} finished records to be acknowledged`, sleep(POLL_MS));
  }
}

export const sourceFaultCases = (): CheckCase<SourceSubject, SourceRig>[] => [
  {
    rule: 'bounded',
    claim: 'with large records, holds few of them',
    records: () => LARGE.records,
    recordBytes: LARGE.bytes,
    test: async (rig, check) => {
      const { proxy } = await launch(rig, { takesBatches: true });
      const run = await rig.startAndStall();
      await check.quiet(() => proxy.bytes().down);
      const { arrived, finished } = rig.downstream;
      const received = Math.floor((proxy.bytes().down - proxy.unread()) / LARGE.bytes);
      const held = Math.max(await rig.fetched(), arrived.length, received) - finished.length;
      check.demand(
        held <= LARGE.mostHeld,
        `It held ${held} records of 1 MB, and may hold ${LARGE.mostHeld}.`,
      );
      rig.downstream.latch.open();
      await rig.finish(run);
      demandExactly(check, 'emitted', finished, rig.records);
      demandText(check, finished, LARGE.bytes);
    },
  },
  {
    rule: 'no silent drop',
    claim: 'on a slow link, gives every record once',
    appliesTo: hasServer,
    records: () => SLOW.records,
    recordBytes: SLOW.bytes,
    test: async (rig, check) => {
      const launched = await launch(rig, { isLinkBad: true, takesBatches: true });
      launched.slowDown();
      await rig.finish(rig.start());
      launched.demandUsed();
      demandExactly(check, 'emitted', rig.downstream.finished, rig.records);
      demandText(check, rig.downstream.finished, SLOW.bytes);
      await rig.demandAcknowledged('all');
    },
  },
  {
    rule: 'no silent drop',
    claim: 'on a silent link, replaces its connection',
    appliesTo: hasServer,
    records: () => BACKLOG,
    test: async (rig) => {
      const launched = await launch(rig, { isLinkBad: true });
      const run = await rig.startAndStall(STALL_AT);
      launched.demandUsed();
      launched.proxy.freeze();
      rig.downstream.latch.open();
      await recover(rig, run);
    },
  },
  {
    rule: 'at least once',
    claim: 'killed and started again, loses nothing, and gives unfinished records first',
    appliesTo: ({ oneShot }) => !oneShot,
    records: () => BACKLOG,
    test: async (rig, check, { acknowledges, order = 'all' }) => {
      const first = await launch(rig);
      await first.kill(await rig.startAndStall(STALL_AT));
      const finished = new Set(acknowledges ? idsOf(rig.downstream.finished) : []);
      const left = rig.records.filter(({ id }) => !finished.has(id));
      await launch(rig);
      await rig.finish(rig.start(), left);
      demandAll(check, 'did not come again', rig.downstream.finished, left);
      demandOrder(check, rig.downstream.arrived, order);
    },
  },
  {
    rule: 'at least once',
    claim: 'with a store, killed between a commit and its acknowledgement, counts no record twice',
    appliesTo: ({ commits = false }) => commits,
    records: () => COUNTED,
    test: async (rig, check) => {
      const store = new CheckStore();
      const first = await launchCounting(rig, store);
      const run = rig.start();
      const killed = new Promise<void>((resolve) => {
        store.afterCommit = () => {
          if (store.keys.size === 0) return Promise.resolve();
          store.afterCommit = undefined;
          resolve(first.kill(run));
          return Promise.reject(new Error('The process is killed.'));
        };
      });
      const ended = run.done.catch((error: unknown) => {
        if (store.afterCommit) throw error;
      });
      await check.wait(
        'a commit',
        Promise.race([killed, ended]).then(() => killed),
      );
      const left = rig.records.filter(({ id }) => !store.keys.has(String(id)));
      await launchCounting(rig, store);
      const second = rig.start();
      if (rig.subject.acknowledges) {
        await check.wait(
          'all to be acknowledged',
          Promise.race([untilAcknowledged(rig, check, rig.records), second.done]),
        );
      }
      await rig.finish(second, left);
      const timesOf = (id: number) => decodeState('the check', store.keys.get(String(id))?.text);
      const ids = idsOf(rig.records);
      demandNone(
        check,
        ids.filter((id) => timesOf(id) === undefined),
        'were not counted',
      );
      demandNone(
        check,
        ids.filter((id) => timesOf(id) !== 1),
        'were counted twice',
      );
    },
  },
  {
    rule: 'drain',
    claim: 'drained behind a slow stage, has only seconds of work left',
    records: () => BACKLOG,
    test: async (rig, check) => {
      await launch(rig);
      const { downstream } = rig;
      const { arrived, finished } = downstream;
      downstream.recordMs = DRAIN.recordMs;
      const run = rig.start();
      await check.until('records to come out', () => finished.length >= DRAIN.after, run);
      // What is left is counted, so there is no need to wait for it.
      const [before, drained] = [finished.length, rig.drain(run)];
      downstream.recordMs = 0;
      await drained;
      const left = finished.length - before;
      const seconds = Math.round((left * DRAIN.recordMs) / 1000);
      check.demand(
        left <= DRAIN.mostLeft,
        `The drain had ${left} records left: ${seconds} s of work.`,
      );
      demandExactly(check, 'finished', finished, arrived);
      await rig.demandAcknowledged('all');
    },
  },
  {
    rule: 'drain',
    claim: 'in a drain that one record holds up, acknowledges those that are finished',
    appliesTo: ({ acknowledges = false, faults }) => acknowledges && !(faults && faults.wholeAcks),
    records: () => BACKLOG,
    test: async (rig, check) => {
      await launch(rig);
      const run = await rig.startAndStall(STALL_AT);
      void run.drain().catch(check.fail);
      await untilAcknowledged(rig, check);
      await rig.demandAcknowledged('all');
      await rig.drain(run);
    },
  },
];
