import type { OperatorFunction } from 'rxjs';
import { callable, checkOptions, flag, required, whole, type Rules } from '../../base/options.js';
import { checksOf, type CheckCase, type ContractCheck } from './check.js';
import { TestDownstream } from './downstream.js';
import { endingCases } from './ending-cases.js';
import { flowCases } from './flow-cases.js';
import { recordsIn, type TestItem, type TestRecord } from './records.js';
import {
  Rig,
  stageSubjectRules,
  type StageSubject,
  type StageUnderTest,
  type Treatment,
} from './rig.js';
import { badOptionsCase } from './subject.js';
import type { Work } from './workload.js';

/** An operator under test. `Input` is a batch if it has a `batchSize`. */
export interface OperatorSubject<Input extends TestItem = TestRecord>
  extends StageSubject, Treatment {
  /** Makes the operator, with `work` as its handler. It passes on records, singly or in batches. */
  readonly make: (work: Work) => OperatorFunction<Input, TestItem>;
}

const rules: Rules<OperatorSubject> = {
  ...stageSubjectRules,
  make: required(callable),
  keeps: callable,
  copies: whole(1),
  acknowledges: flag,
};

const coldCase: CheckCase<StageUnderTest> = {
  rule: 'cold',
  claim: 'gives each subscription its own state',
  test: async (check, stage) => {
    const rig = await Rig.open(check, stage);
    const items = rig.items();
    const upstream = rig.upstream({}, items);
    const aborted = await rig.startAndStall(upstream, 5);
    aborted.abort();
    await check.failureOf(aborted);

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
  checkOptions('operatorChecks', subject, rules);
  const stage: StageUnderTest = { ...subject, open: (work) => ({ operator: subject.make(work) }) };
  return checksOf(stage, [...flowCases(), ...endingCases(), coldCase, badOptionsCase]);
}
