import type { OperatorFunction } from 'rxjs';
import { callable, checkOptions, flag, required, whole, type Rules } from '../../base/options.js';
import { checksOf, type ContractCheck } from './check.js';
import { TestDownstream } from './downstream.js';
import { endingCases } from './ending-cases.js';
import { faultCasesFor, faultsRule, type Launcher } from './faults.js';
import { flowCases } from './flow-cases.js';
import { demandNone, idsOf, recordsIn, type TestItem, type TestRecord } from './records.js';
import { sinkFaultCases } from './sink-fault-cases.js';
import {
  openStage,
  stageSubjectRules,
  type SinkFaults,
  type StageCase,
  type StageRig,
  type StageSubject,
  type StageUnderTest,
  type Treatment,
} from './stage-rig.js';
import type { Work } from './workload.js';

/** An operator under test. `Input` is a batch if it has a `batchSize`. */
export interface OperatorSubject<Input extends TestItem = TestRecord>
  extends StageSubject, Treatment {
  /** Makes the operator, with `work` as its handler. It passes on records, singly or in batches. */
  readonly make: (work: Work) => OperatorFunction<Input, TestItem>;
}

const operatorRules: Rules<OperatorSubject> = {
  ...stageSubjectRules,
  make: required(callable),
  keeps: callable,
  copies: whole(1),
  acknowledges: flag,
};

const operatorColdCase: StageCase = {
  rule: 'cold',
  claim: 'gives each subscription its own state',
  test: async (rig, check) => {
    const items = rig.items();
    const upstream = rig.upstream({}, items);
    const aborted = await rig.startAndStall(upstream, 5);
    await rig.abort(aborted);

    const twins = [new TestDownstream(check), new TestDownstream(check)];
    await Promise.all(
      twins.map((downstream) => rig.finish(rig.start(upstream.source, downstream))),
    );
    for (const downstream of twins) rig.demandPassedOn(items.flatMap(recordsIn), downstream);
  },
};

/** The checks of the contract for an operator. */
export function operatorChecks(subject: OperatorSubject): ContractCheck[];
/** For an operator that takes batches: `operatorChecks<TestRecord[]>(…)`. */
export function operatorChecks<Input extends TestItem>(
  subject: OperatorSubject<Input>,
): ContractCheck[];
export function operatorChecks(subject: OperatorSubject<never>): ContractCheck[] {
  checkOptions('operatorChecks', subject, operatorRules);
  const stage: StageUnderTest = { ...subject, open: (work) => ({ operator: subject.make(work) }) };
  return checksOf(stage, openStage, [...flowCases(), ...endingCases(), operatorColdCase]);
}

/** A sink with an empty place to write to. */
export interface SinkFixture {
  readonly sink: OperatorFunction<TestRecord[], readonly TestRecord[]>;
  /** Reads back what is stored, in the order of its writing if the sink keeps one. */
  readonly stored: () => PromiseLike<readonly TestRecord[]> | readonly TestRecord[];
  /** Makes it anew. Needed if the subject has `faults`. */
  readonly launch?: Launcher<SinkFixture['sink']>;
  /** Undoes `open`. Called once, however the check ends. */
  readonly close?: () => unknown;
}

/** A sink under test. It gets batches of `batchSize` records, 10 by default. */
export interface SinkSubject extends StageSubject {
  /** Called for each check. If the sink can await `work` before each write, give its `concurrency`. */
  readonly open: (work: Work) => PromiseLike<SinkFixture> | SinkFixture;
  /** What it writes cannot be read until it has closed, as with a Parquet file. */
  readonly readableAtEnd?: boolean;
  /** Adds the checks of restarts, large records, slow drains and bad links. `false` declines them. */
  readonly faults?: SinkFaults | false;
}

const sinkRules: Rules<SinkSubject> = {
  ...stageSubjectRules,
  open: required(callable),
  readableAtEnd: flag,
  faults: faultsRule<SinkFaults>({ wholeWrites: flag }),
};

async function unstored(rig: StageRig, records: readonly TestRecord[]): Promise<number[]> {
  const stored = new Set(idsOf((await rig.stored()) ?? []));
  return idsOf(records).filter((id) => !stored.has(id));
}

const storedFirstCase: StageCase = {
  rule: 'at least once',
  claim: 'has stored each record by the time it is acknowledged',
  test: async (rig, check) => {
    const onAck = async (records: readonly TestRecord[]): Promise<void> => {
      demandNone(check, await unstored(rig, records), 'were acknowledged before they were stored');
    };
    await rig.finish(rig.start(rig.upstream({ onAck }).source));
  },
};

// The first run's records may go: behind a source that does not acknowledge, a file is written anew.
const sinkColdCase: StageCase = {
  rule: 'cold',
  claim: 'works again in a second subscription',
  test: async (rig, check) => {
    const first = rig.upstream();
    await rig.finish(rig.start(first.source));
    const second = rig.upstream({}, rig.items(rig.plenty, first.read.length));
    const downstream = new TestDownstream(check);
    await rig.finish(rig.start(second.source, downstream));
    rig.demandPassedOn(second.read, downstream);
    demandNone(check, await unstored(rig, second.read), 'were not stored');
  },
};

/** The checks of the contract for a sink. */
export function sinkChecks(subject: SinkSubject): ContractCheck[] {
  checkOptions('sinkChecks', subject, sinkRules);
  const stage: StageUnderTest = {
    ...subject,
    batchSize: subject.batchSize ?? 10,
    async open(work) {
      const fixture = await subject.open(work);
      return {
        operator: fixture.sink,
        launch: fixture.launch?.bind(fixture),
        stored: () => fixture.stored(),
        close: () => fixture.close?.(),
      };
    },
  };
  const readingBack = subject.readableAtEnd ? [] : [storedFirstCase];
  return checksOf(stage, openStage, [
    ...flowCases(),
    ...endingCases(),
    ...readingBack,
    sinkColdCase,
    ...faultCasesFor('sinkChecks', stage, sinkFaultCases()),
  ]);
}
