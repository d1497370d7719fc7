import type { Observable, OperatorFunction } from 'rxjs';
import { flag, whole, type Rules } from '../../base/options.js';
import type { RunHandle } from '../../kernel/flow/start.js';
import type { CheckRun } from './check-run.js';
import type { CheckCase } from './check.js';
import type { TestDownstream } from './downstream.js';
import type { Faults, Launcher } from './faults.js';
import { demandExactly, makeRecords, type TestItem, type TestRecord } from './records.js';
import { Rig } from './rig.js';
import { subjectRules, type AnySubject } from './subject.js';
import { TestUpstream, type UpstreamSettings } from './upstream.js';
import { Workload, type Work } from './workload.js';

/** What is said of an operator or a sink under test. */
export interface StageSubject extends AnySubject {
  /** The most calls of `work` at once. Leave it out if the subject never calls `work`. */
  readonly concurrency?: number;
  /** It calls `work` again after a failure. */
  readonly retries?: boolean;
  /** It takes batches, of this many records. */
  readonly batchSize?: number;
}

export const stageSubjectRules: Rules<StageSubject> = {
  ...subjectRules,
  concurrency: whole(1),
  retries: flag,
  batchSize: whole(1, 100),
};

/** What only an operator may do to its records. */
export interface Treatment {
  /** The records that it passes on, if it is a filter. */
  readonly keeps?: (record: TestRecord) => boolean;
  /** How often it passes on each record. 1 by default. */
  readonly copies?: number;
  /** It acknowledges each record as it passes it on, as `acknowledge()` does. */
  readonly acknowledges?: boolean;
}

/** What the fault checks need to know of a sink. */
export interface SinkFaults extends Faults {
  /** Its server says nothing until a whole batch has arrived, so a slow link gets small batches. */
  readonly wholeWrites?: boolean;
}

type Operator = OperatorFunction<never, TestItem>;

interface StageFixture {
  readonly operator: Operator;
  readonly launch?: Launcher<Operator>;
  readonly stored?: () => PromiseLike<readonly TestRecord[]> | readonly TestRecord[];
  readonly close?: () => unknown;
}

/** An operator or a sink, as the checks that they share see it. */
export interface StageUnderTest extends StageSubject, Treatment {
  readonly faults?: SinkFaults | false;
  readonly open: (work: Work) => PromiseLike<StageFixture> | StageFixture;
}

export const callsWork = ({ concurrency }: StageUnderTest): boolean => concurrency !== undefined;

export type StageCase = CheckCase<StageUnderTest, StageRig>;

export async function openStage(check: CheckRun, stage: StageUnderTest): Promise<StageRig> {
  const workload = new Workload(check);
  const fixture = await check.wait('the set-up', stage.open(workload.work));
  return new StageRig(check, stage, fixture, workload);
}

/** An operator or a sink, whose source and whose work the check controls too. */
export class StageRig extends Rig<StageUnderTest, StageFixture> {
  /** What `start` subscribes to. */
  operator = this.fixture.operator;

  constructor(
    check: CheckRun,
    stage: StageUnderTest,
    fixture: StageFixture,
    readonly workload: Workload,
  ) {
    super(check, stage, fixture);
  }

  /** So many items that the subject cannot hold half of them. The number is odd, to cut a batch. */
  get plenty(): number {
    return 2 * Math.ceil((this.subject.holds + 50) / (this.subject.batchSize ?? 1)) + 1;
  }

  items(count = this.plenty, firstId = 0): TestItem[] {
    const { batchSize } = this.subject;
    if (batchSize === undefined) return makeRecords(count, firstId);
    return Array.from({ length: count }, (_, nth) =>
      makeRecords(batchSize, firstId + nth * batchSize),
    );
  }

  upstream(settings?: UpstreamSettings, items = this.items()): TestUpstream {
    return new TestUpstream(this.check, items, settings);
  }

  start(source: Observable<TestItem>, downstream: TestDownstream = this.downstream): RunHandle {
    return downstream.start(this.operator(source as Observable<never>));
  }

  /** Starts a run, and lets the subject fill up behind a stage that stalls after `finished` records. */
  async startAndStall(upstream: TestUpstream, finished: number): Promise<RunHandle> {
    this.downstream.stallAt = finished;
    const run = this.start(upstream.source);
    await this.downstream.stalled(run);
    await this.check.quiet(() => upstream.read.length);
    return run;
  }

  kept(records: readonly TestRecord[]): readonly TestRecord[] {
    return records.filter((record) => this.subject.keeps?.(record) ?? true);
  }

  /** What a sink has stored. An operator gives `undefined`. */
  async stored(): Promise<readonly TestRecord[] | undefined> {
    return this.fixture.stored?.();
  }

  demandPassedOn(input: readonly TestRecord[], downstream: TestDownstream = this.downstream): void {
    const { copies } = this.subject;
    demandExactly(this.check, 'passed on', downstream.finished, this.kept(input), copies);
  }

  /** Demands that the input was passed on and, by a sink, stored. */
  async demandDelivered(input: readonly TestRecord[]): Promise<void> {
    this.demandPassedOn(input);
    const stored = await this.check.wait('stored()', this.stored());
    if (stored) demandExactly(this.check, 'stored', stored, input);
  }
}
