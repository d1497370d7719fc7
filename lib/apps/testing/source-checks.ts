import { callable, checkOptions, flag, required, whole, type Rules } from '../../base/options.js';
import { checksOf, type CheckCase, type ContractCheck } from './check.js';
import { TestDownstream } from './downstream.js';
import { demandShallowStack, MOST_ITEMS_IN_A_TURN, watchTimers } from './fairness.js';
import { faultCasesFor, faultsRule } from './faults.js';
import { demandAll, demandExactly, demandOrder, idsOf } from './records.js';
import { sourceFaultCases } from './source-fault-cases.js';
import { openSource, SourceRig, type SourceFaults, type SourceSubject } from './source-rig.js';
import { subjectRules } from './subject.js';

const rules: Rules<SourceSubject> = {
  ...subjectRules,
  open: required(callable),
  batchSize: whole(1, 1000),
  endless: flag,
  acknowledges: flag,
  commits: flag,
  oneShot: flag,
  faults: faultsRule<SourceFaults>({ wholeAcks: flag }),
};

const cases: readonly CheckCase<SourceSubject, SourceRig>[] = [
  {
    rule: 'bounded',
    claim: 'stops reading while the next stage stalls',
    test: async (rig, check, { holds, batchSize = 1 }) => {
      await rig.startAndStall();
      const { downstream } = rig;
      const held = (await rig.fetched()) - downstream.finished.length - downstream.holds(batchSize);
      check.demand(held <= holds, `It read ${held} records ahead, but holds ${holds}.`);
    },
  },
  {
    rule: 'no silent drop',
    claim: 'loses and doubles nothing, through a stall',
    test: async (rig, check) => {
      const run = await rig.startAndStall();
      rig.downstream.latch.open();
      await rig.finish(run);
      demandExactly(check, 'emitted', rig.downstream.finished, rig.records);
    },
  },
  {
    rule: 'order',
    claim: 'keeps the order that it promises',
    appliesTo: ({ order }) => order !== 'none',
    test: async (rig, check, subject) => {
      await rig.finish(rig.start());
      demandOrder(check, rig.downstream.arrived, subject.order ?? 'all');
    },
  },
  {
    rule: 'at least once',
    claim: 'acknowledges each record, when it is finished',
    appliesTo: ({ acknowledges = false }) => acknowledges,
    test: async (rig) => {
      const run = await rig.startAndStall();
      await rig.demandAcknowledged('some');
      rig.downstream.latch.open();
      await rig.finish(run);
      await rig.demandAcknowledged('all');
    },
  },
  {
    rule: 'at least once',
    claim: 'acknowledges nothing unfinished when it is aborted',
    appliesTo: ({ acknowledges = false }) => acknowledges,
    test: async (rig, check) => {
      await rig.abort(await rig.startAndStall());
      await check.quiet(async () => (await rig.acknowledged()).size);
      await rig.demandAcknowledged('some');
    },
  },
  {
    rule: 'drain',
    claim: 'drained, stops reading, awaits its acknowledgements and leaves nothing behind',
    leavesNothing: true,
    test: async (rig, check) => {
      await rig.drain(await rig.startAndStall());
      const { arrived, finished } = rig.downstream;
      check.demand(arrived.length < rig.records.length, 'It read on to the end of its input.');
      demandExactly(check, 'finished', finished, arrived);
      await rig.demandAcknowledged('all');
    },
  },
  {
    rule: 'abort',
    claim: 'aborted in a stall, reads no more and leaves nothing behind',
    leavesNothing: true,
    test: async (rig, check) => {
      await rig.abort(await rig.startAndStall());
      await check.quiet(() => rig.fetched());
      const fetched = await rig.fetched();
      check.demand(fetched < rig.records.length, 'It read on to the end of its input.');
    },
  },
  {
    rule: 'abort',
    claim: 'aborted before its first record, leaves nothing behind',
    leavesNothing: true,
    test: async (rig, check) => {
      const run = rig.start();
      run.abort();
      await check.wait('the run to end', Promise.allSettled([run.done]));
    },
  },
  {
    rule: 'abort',
    claim: 'aborted while it waits for records, leaves nothing behind',
    appliesTo: ({ endless = false }) => endless,
    leavesNothing: true,
    records: ({ batchSize = 1 }) => batchSize,
    test: async (rig, check) => {
      const run = rig.start();
      const { finished } = rig.downstream;
      await check.until('records to come out', () => finished.length >= rig.records.length, run);
      await check.quiet(() => finished.length);
      await rig.abort(run);
    },
  },
  {
    rule: 'fair',
    claim: 'keeps the stack flat, and lets timers run',
    records: ({ batchSize = 1 }) => (MOST_ITEMS_IN_A_TURN + 20) * batchSize,
    test: async (rig, check) => {
      const keepBusy = watchTimers(check);
      let arrivals = 0;
      rig.downstream.onArrival = () => {
        keepBusy();
        if (++arrivals % 20 === 0) demandShallowStack(check);
      };
      await rig.finish(rig.start());
    },
  },
  {
    rule: 'cold',
    claim: 'gives a second subscription all that the first left unacknowledged',
    appliesTo: ({ oneShot }) => !oneShot,
    test: async (rig, check, subject) => {
      await rig.abort(await rig.startAndStall());
      // An acknowledgement may still be on its way, so what was finished need not come again.
      const finished = new Set(subject.acknowledges ? idsOf(rig.downstream.finished) : []);
      const left = rig.records.filter(({ id }) => !finished.has(id));
      rig.downstream = new TestDownstream(check);
      await rig.finish(rig.start(), left);
      demandAll(check, 'did not come again', rig.downstream.finished, left);
    },
  },
  {
    rule: 'cold',
    claim: 'refuses a second subscription',
    appliesTo: ({ oneShot = false }) => oneShot,
    test: async (rig, check) => {
      await rig.abort(await rig.startAndStall());
      rig.downstream = new TestDownstream(check);
      await check.failureOf(rig.start());
    },
  },
];

/** The checks of the contract for a source. */
export function sourceChecks(subject: SourceSubject): ContractCheck[] {
  checkOptions('sourceChecks', subject, rules);
  const faultCases = faultCasesFor('sourceChecks', subject, sourceFaultCases());
  return checksOf(subject, openSource, [...cases, ...faultCases]);
}
