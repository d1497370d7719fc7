// How records flow through an operator or a sink: rules 1 to 4, and 8.
import { from, Subject } from 'rxjs';
import { OverflowError } from '../../base/errors.js';
import { demandShallowStack, MOST_ITEMS_IN_A_TURN, watchTimers } from './fairness.js';
import { demandOrder, recordsIn, type TestItem } from './records.js';
import { callsWork, type StageCase } from './stage-rig.js';

/** Well past the 10,000 items that one stage queues, for a subject with several side by side. */
const FLOOD = 200_000;

export const flowCases = (): StageCase[] => [
  {
    rule: 'bounded',
    claim: 'stops reading while its work or the next stage stalls',
    test: async (rig, check, { holds, batchSize = 1, copies = 1 }) => {
      const { workload, downstream } = rig;
      const upstream = rig.upstream();
      let read = 0;
      upstream.onRead = (records) => {
        const held = read - Math.ceil(downstream.finished.length / copies);
        const bound = holds + downstream.holds(Math.max(holds, batchSize));
        check.demand(
          held <= bound,
          `It read on with ${held} records unfinished, but holds ${holds}.`,
        );
        read += rig.kept(records).length;
      };
      workload.latch.close();
      downstream.latch.close();
      const run = rig.start(upstream.source);
      await check.quiet(() => read);
      workload.latch.open();
      await downstream.stalled(run);
      await check.quiet(() => read + workload.calls);
      downstream.latch.open();
      await rig.finish(run);
    },
  },
  {
    rule: 'exact concurrency',
    claim: 'never runs more handlers than its concurrency',
    appliesTo: callsWork,
    test: async (rig, check, { concurrency = 1 }) => {
      const { workload } = rig;
      workload.latch.close();
      const run = rig.start(rig.upstream().source);
      await check.until('a call of work', () => workload.calls > 0, run);
      await check.quiet(() => workload.calls);
      workload.latch.open();
      await rig.finish(run);
      const most = workload.mostAtOnce;
      check.demand(most <= concurrency, `${most} handlers ran at once, not ${concurrency}.`);
    },
  },
  {
    rule: 'no silent drop',
    claim: 'loses and doubles nothing',
    test: async (rig) => {
      const items = rig.items();
      await rig.finish(rig.start(rig.upstream({}, items).source));
      await rig.demandDelivered(items.flatMap(recordsIn));
    },
  },
  {
    rule: 'no silent drop',
    claim: 'loses nothing of a burst from a source that cannot be paused',
    test: async (rig) => {
      const items = rig.items();
      await rig.finish(rig.start(from(items)));
      await rig.demandDelivered(items.flatMap(recordsIn));
    },
  },
  {
    rule: 'no silent drop',
    claim: 'fails the run when such a source floods it',
    test: async (rig, check, stage) => {
      const flood = new Subject<TestItem>();
      rig.workload.latch.close();
      rig.downstream.latch.close();
      const run = rig.start(flood);
      await check.quiet(() => flood.observed);
      for (let nth = 0; nth < FLOOD && flood.observed; nth++) {
        for (const item of rig.items(1, nth * (stage.batchSize ?? 1))) flood.next(item);
      }
      rig.workload.latch.open();
      check.demand(!flood.observed, `It took ${FLOOD} items while nothing could leave.`);
      const error = await check.failureOf(run);
      if (!(error instanceof OverflowError)) throw error;
    },
  },
  {
    rule: 'order',
    claim: 'keeps the order that it promises',
    appliesTo: ({ order }) => order !== 'none',
    test: async (rig, check, { order = 'all', retries = false }) => {
      const failed = new Set<number>();
      rig.workload.onCall = (id) => {
        if (!retries || id % 3 !== 0 || failed.has(id) || failed.size >= 5) return undefined;
        failed.add(id);
        return new Error('A failure that the check planned, and that a retry cures.');
      };
      await rig.finish(rig.start(rig.upstream().source));
      demandOrder(check, rig.downstream.arrived, order);
      demandOrder(check, (await check.wait('stored()', rig.stored())) ?? [], order);
    },
  },
  {
    rule: 'fair',
    claim: 'works off a long queue on a flat stack',
    test: async (rig, check) => {
      const { workload, downstream } = rig;
      let arrivals = 0;
      downstream.onArrival = () => {
        if (++arrivals % 20 === 0) demandShallowStack(check);
      };
      workload.isUneven = false;
      workload.latch.close();
      downstream.latch.close();
      const run = rig.start(from(rig.items(500)));
      await check.quiet(() => workload.calls);
      workload.latch.open();
      downstream.latch.open();
      await rig.finish(run);
    },
  },
  {
    rule: 'fair',
    claim: 'lets timers run between instant handlers',
    test: async (rig, check) => {
      rig.workload.isUneven = false;
      rig.downstream.onArrival = watchTimers(check);
      await rig.finish(rig.start(rig.upstream({}, rig.items(2 * MOST_ITEMS_IN_A_TURN)).source));
    },
  },
];
