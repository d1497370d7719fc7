import type { OperatorFunction } from 'rxjs';
import { callable, checkOptions, flag, required, type Rules } from '../../base/options.js';
import { checksOf, type CheckCase, type ContractCheck } from './check.js';
import { TestDownstream } from './downstream.js';
import { endingCases } from './ending-cases.js';
import { flowCases } from './flow-cases.js';
import { demandNone, idsOf, type TestRecord } from './records.js';
import { Rig, stageSubjectRules, type StageSubject, type StageUnderTest } from './rig.js';
import { badOptionsCase } from './subject.js';
import type { Work } from './workload.js';

/** A sink with an empty place to write to. */
export interface SinkFixture {
  readonly sink: OperatorFunction<TestRecord[], readonly TestRecord[]>;
  /** Reads back what is stored, in the order of its writing if the sink keeps one. */
  readonly stored: () => PromiseLike<readonly TestRecord[]> | readonly TestRecord[];
  /** Undoes `open`. Called once, however the check ends. */
  readonly close?: () => unknown;
}

/** A sink under test. It gets batches of `batchSize` records, 10 by default. */
export interface SinkSubject extends StageSubject {
  /** Called for each check. If the sink can await `work` before each write, give its `concurrency`. */
  readonly open: (work: Work) => PromiseLike<SinkFixture> | SinkFixture;
  /** What it writes cannot be read until it has closed, as with a Parquet file. */
  readonly readableAtEnd?: boolean;
}

const rules: Rules<SinkSubject> = {
  ...stageSubjectRules,
  open: required(callable),
  readableAtEnd: flag,
};

async function unstored(rig: Rig, records: readonly TestRecord[]): Promise<number[]> {
  const stored = new Set(idsOf((await rig.stored()) ?? []));
  return idsOf(records).filter((id) => !stored.has(id));
}

const storedFirstCase: CheckCase<StageUnderTest> = {
  rule: 'at least once',
  claim: 'has stored each record by the time it is acknowledged',
  test: async (check, stage) => {
    const rig = await Rig.open(check, stage);
    const onAck = async (records: readonly TestRecord[]): Promise<void> => {
      demandNone(check, await unstored(rig, records), 'were acknowledged before they were stored');
    };
    await rig.finish(rig.start(rig.upstream({ onAck }).source));
  },
};

// Not at the same time, and the first run's records may go: a file is written anew by each run.
const coldCase: CheckCase<StageUnderTest> = {
  rule: 'cold',
  claim: 'works again in a second subscription',
  test: async (check, stage) => {
    const rig = await Rig.open(check, stage);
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
  checkOptions('sinkChecks', subject, rules);
  const stage: StageUnderTest = {
    ...subject,
    batchSize: subject.batchSize ?? 10,
    async open(work) {
      const fixture = await subject.open(work);
      return {
        operator: fixture.sink,
        stored: () => fixture.stored(),
        close: () => fixture.close?.(),
      };
    },
  };
  const readingBack = subject.readableAtEnd ? [] : [storedFirstCase];
  return checksOf(stage, [
    ...flowCases(),
    ...endingCases(),
    ...readingBack,
    coldCase,
    badOptionsCase,
  ]);
}
