// Checks that your own operator, source or sink keeps the contract.
export { ContractError, verifyContract } from '../apps/testing/check.js';
export { operatorChecks } from '../apps/testing/operator-checks.js';
export { sinkChecks } from '../apps/testing/sink-checks.js';
export { sourceChecks } from '../apps/testing/source-checks.js';

export type { ContractCheck, Violation } from '../apps/testing/check.js';
export type { OperatorSubject } from '../apps/testing/operator-checks.js';
export type { Order, TestItem, TestRecord } from '../apps/testing/records.js';
export type { SinkFixture, SinkSubject } from '../apps/testing/sink-checks.js';
export type { SourceFixture, SourceSubject } from '../apps/testing/source-rig.js';
export type { Work } from '../apps/testing/workload.js';
