// Checks that your own operator, source or sink keeps the contract.
export { ContractError, verifyContract } from '../apps/testing/check.js';
export { operatorChecks, sinkChecks } from '../apps/testing/stage-checks.js';
export { sourceChecks } from '../apps/testing/source-checks.js';

export type { ContractCheck, Violation } from '../apps/testing/check.js';
export type { Order, TestItem, TestRecord } from '../apps/testing/records.js';
export type { OperatorSubject, SinkFixture, SinkSubject } from '../apps/testing/stage-checks.js';
export type { Launcher } from '../apps/testing/faults.js';
export type { SinkFaults } from '../apps/testing/stage-rig.js';
export type { ServerAddress, Via } from '../apps/testing/proxy.js';
export type { SourceFaults, SourceFixture, SourceSubject } from '../apps/testing/source-rig.js';
export type { Work } from '../apps/testing/workload.js';
