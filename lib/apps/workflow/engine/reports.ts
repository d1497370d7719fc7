import { messageOf } from '../../../base/errors.js';
import { asReports } from '../brokers/shapes.js';
import { endReport, type AttemptReport, type Report } from '../model/messages.js';
import { takeAttemptReports } from './attempts.js';
import { takeAlive, takeGone, takeTick } from './liveness.js';
import { finalFailure } from './outcomes.js';
import type { UnitOfWork } from './unit-of-work.js';

/** Beats come first and silence last, so that nothing in the batch counts as missing. */
export async function takeReports(unit: UnitOfWork, reports: readonly Report[]): Promise<void> {
  // Not every broker is ours, and a misshapen offer, once stored, would fail every transaction.
  asReports([...reports]);
  const ofKind = <Kind extends Report['kind']>(kind: Kind) =>
    reports.filter((report): report is Extract<Report, { kind: Kind }> => report.kind === kind);
  for (const report of ofKind('alive')) await takeAlive(unit, report);
  await takeAttemptReports(unit, ofKind('attempt'));
  for (const { worker } of ofKind('gone')) await takeGone(unit, worker);
  // Ticks that come together were held up, and so were the beats between them.
  const ticks = new Map(ofKind('tick').map((tick) => [tick.service, tick]));
  for (const tick of ticks.values()) await takeTick(unit, tick);
}

/** For a report that fails every transaction that it is in. Its attempt fails in its place. */
export async function refuseReport(
  unit: UnitOfWork,
  report: unknown,
  cause: unknown,
): Promise<void> {
  const error = `The service could not take in a report: ${messageOf(cause)}`;
  unit.record('report.refused', { detail: error });
  const { kind, jobId, attempt } = Object(report) as Partial<AttemptReport>;
  if (kind !== 'attempt' || typeof jobId !== 'string' || typeof attempt !== 'number') return;
  await takeAttemptReports(unit, [endReport({ jobId, attempt }, finalFailure(error))]);
}
