import { messageOf } from '../../../base/errors.js';
import { asReports } from '../brokers/shapes.js';
import type { AttemptReport, Report } from '../model/messages.js';
import { takeAttemptReports } from './attempts.js';
import { finalFailure } from './endings.js';
import { takeAlive, takeGone, takeTick } from './liveness.js';
import type { Round } from './round.js';

/** Beats come first and silence last, so that nothing in the batch counts as missing. */
export async function takeReports(round: Round, reports: readonly Report[]): Promise<void> {
  // Not every broker is ours, and a misshapen offer, once stored, would fail every round.
  asReports([...reports]);
  const ofKind = <Kind extends Report['kind']>(kind: Kind) =>
    reports.filter((report): report is Extract<Report, { kind: Kind }> => report.kind === kind);
  for (const report of ofKind('alive')) await takeAlive(round, report);
  await takeAttemptReports(round, ofKind('attempt'));
  for (const { worker } of ofKind('gone')) await takeGone(round, worker);
  // Ticks that come together were held up, and so were the beats between them.
  const ticks = new Map(ofKind('tick').map((tick) => [tick.service, tick]));
  for (const tick of ticks.values()) await takeTick(round, tick);
}

/** For a report that fails every round that it is in. Its attempt fails in its place. */
export async function refuseReport(round: Round, report: unknown, cause: unknown): Promise<void> {
  const error = `The service could not take in a report: ${messageOf(cause)}`;
  round.record('report.refused', { detail: error });
  const { kind, jobId, attempt } = Object(report) as Partial<AttemptReport>;
  if (kind !== 'attempt' || typeof jobId !== 'string' || typeof attempt !== 'number') return;
  const outcome = finalFailure(error);
  await takeAttemptReports(round, [{ kind, jobId, attempt, first: 0, events: [], outcome }]);
}
