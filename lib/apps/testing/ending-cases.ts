// How records and runs end in an operator or a sink: rules 5 to 7.
import type { RunHandle } from '../../kernel/flow/start.js';
import type { CheckRun } from './check-run.js';
import { countById, demandExactly, demandNone, idsOf, type TestRecord } from './records.js';
import { callsWork, type StageCase, type StageRig } from './stage-rig.js';
import type { TestUpstream, UpstreamSettings } from './upstream.js';

const plannedError = (): Error => new Error('A failure that the check planned.');

/** A source with receipts, which fails the check if a record is acknowledged before it is finished. */
function strictUpstream(rig: StageRig, ending?: 'idle'): TestUpstream {
  const { copies = 1, acknowledges = false } = rig.subject;
  const done = acknowledges ? rig.downstream.arrived : rig.downstream.finished;
  const onAck: UpstreamSettings['onAck'] = (records) => {
    const counts = countById(done);
    const early = idsOf(rig.kept(records)).filter((id) => (counts.get(id) ?? 0) < copies);
    demandNone(rig.check, early, 'were acknowledged before they were finished');
  };
  return rig.upstream({ onAck, ending });
}

async function demandDrained(rig: StageRig, upstream: TestUpstream, run: RunHandle): Promise<void> {
  const { check } = rig;
  const read: readonly TestRecord[] = [...upstream.read];
  await rig.drain(run);
  demandExactly(check, 'read', upstream.read, read);
  demandExactly(check, 'acknowledged', upstream.acknowledged, read);
  await rig.demandDelivered(read);
}

async function demandFailure(check: CheckRun, run: RunHandle, planned: Error): Promise<void> {
  const error = await check.failureOf(run);
  if (error !== planned && !(error instanceof Error && error.cause === planned)) throw error;
}

/** Demands that a run which has ended early has let go of everything. */
async function demandStopped(
  { check, workload, downstream }: StageRig,
  upstream: TestUpstream,
): Promise<void> {
  const { calls } = workload;
  const isUntold = [...workload.running].some(({ signal }) => signal?.aborted === false);
  check.demand(!isUntold, 'The signal of a running handler did not fire.');
  check.demand(upstream.closes === 1, `Its source was closed ${upstream.closes} times.`);
  workload.latch.open();
  downstream.latch.open();
  await check.quiet(() => workload.calls);
  check.demand(workload.calls === calls, 'A handler started after the run had ended.');
}

const abortCase = (where: string, stall: 'workload' | 'downstream'): StageCase => ({
  rule: 'abort',
  claim: `aborted while ${where} stalls, starts nothing new and leaves nothing behind`,
  appliesTo: (stage) => stall === 'downstream' || callsWork(stage),
  leavesNothing: true,
  test: async (rig, check) => {
    const upstream = rig.upstream({ ending: 'idle' });
    rig[stall].latch.close();
    const run = rig.start(upstream.source);
    if (stall === 'downstream') await rig.downstream.stalled(run);
    else await check.until('a call of work', () => rig.workload.calls > 0, run);
    await check.quiet(() => upstream.read.length);
    await rig.abort(run);
    await demandStopped(rig, upstream);
  },
});

export const endingCases = (): StageCase[] => [
  {
    rule: 'at least once',
    claim: 'acknowledges each record once, when it is finished',
    test: async (rig, check) => {
      const upstream = strictUpstream(rig);
      const run = await rig.startAndStall(upstream, 5);
      rig.downstream.latch.open();
      await rig.finish(run);
      demandExactly(check, 'acknowledged', upstream.acknowledged, upstream.read);
    },
  },
  {
    rule: 'at least once',
    claim: 'acknowledges nothing unfinished when it is aborted',
    test: async (rig, check) => {
      const upstream = strictUpstream(rig, 'idle');
      const run = await rig.startAndStall(upstream, 5);
      await rig.abort(run);
      await check.quiet(() => upstream.acknowledged.length);
    },
  },
  {
    rule: 'at least once',
    claim: 'fails the run when its work fails, and does not acknowledge that record',
    appliesTo: callsWork,
    test: async (rig, check) => {
      const upstream = strictUpstream(rig);
      const error = plannedError();
      let doomed: number | undefined;
      rig.workload.onCall = (id) => {
        if (rig.workload.calls === 2) doomed = id;
        return id === doomed ? error : undefined;
      };
      await demandFailure(check, rig.start(upstream.source), error);
      await check.quiet(() => upstream.acknowledged.length);
      const wrong = idsOf(upstream.acknowledged).filter((id) => id === doomed);
      demandNone(check, wrong, 'failed, and were acknowledged');
    },
  },
  {
    rule: 'drain',
    claim: 'drained while it is full, finishes what it has read',
    test: async (rig) => {
      const upstream = strictUpstream(rig, 'idle');
      const run = await rig.startAndStall(upstream, 0);
      await demandDrained(rig, upstream, run);
    },
  },
  {
    rule: 'drain',
    claim: 'drained while its source is idle, flushes what it holds',
    test: async (rig, check, stage) => {
      const upstream = strictUpstream(rig, 'idle');
      const total = rig.plenty * (stage.batchSize ?? 1);
      const run = rig.start(upstream.source);
      await check.until('its input to be read', () => upstream.read.length === total, run);
      await demandDrained(rig, upstream, run);
    },
  },
  {
    rule: 'drain',
    claim: 'ends with an empty input, and leaves nothing behind',
    leavesNothing: true,
    test: async (rig) => {
      await rig.finish(rig.start(rig.upstream({}, []).source));
      rig.demandPassedOn([]);
    },
  },
  abortCase('its work', 'workload'),
  abortCase('the next stage', 'downstream'),
  {
    rule: 'abort',
    claim: 'passes on the error of its source, and leaves nothing behind',
    leavesNothing: true,
    test: async (rig, check) => {
      const error = plannedError();
      const upstream = rig.upstream({ ending: error });
      await demandFailure(check, rig.start(upstream.source), error);
      await demandStopped(rig, upstream);
    },
  },
];
