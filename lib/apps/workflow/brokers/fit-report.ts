import { digits } from '../../../base/options.js';
import { WorkflowError } from '../model/errors.js';
import { logReport, type AttemptReport, type Report } from '../model/messages.js';
import { OVERHEAD_BYTES } from './format.js';
import type { Transport } from './transport.js';

type Limit = Pick<Transport, 'system' | 'largestMessage'>;

/**
 * A report as JSON, in as many reports as it takes to fit the server. Any service may get any one,
 * so an event or a result cannot be cut. One that is too large fails its job, and not the worker.
 */
export function fitReport(report: Report, limit: Limit): string[] {
  const json = JSON.stringify(report);
  const [bytes, most] = [Buffer.byteLength(json) + OVERHEAD_BYTES, limit.largestMessage()];
  if (bytes <= most) return [json];
  const excess = `needs a message of ${digits(bytes)} bytes, but ${limit.system} takes ${digits(most)} at most.`;
  if (report.kind !== 'attempt') {
    throw new WorkflowError('too-large', `A worker's '${report.kind}' report ${excess}`);
  }
  const { jobId, attempt, first, events, outcome, log } = report;
  if (log && (outcome || events.length > 0)) {
    const apart = [logReport(report, log), { ...report, log: undefined }];
    return apart.flatMap((part) => fitReport(part, limit));
  }
  // A log never fails its job. It loses its older lines.
  if (log) {
    const lines = log.lines.slice(Math.ceil(log.lines.length / 2));
    return lines.length > 0 ? fitReport(logReport(report, { ...log, lines }), limit) : [];
  }
  if (events.length + (outcome ? 1 : 0) > 1) {
    return halves(report).flatMap((half) => fitReport(half, limit));
  }
  const what = outcome?.status === 'succeeded' ? 'The result' : 'The error';
  const error = `${outcome ? what : `Event ${first + 1}`} ${excess}`;
  // Only an error's text is at fault if the attempt has failed anyway, so it may still be retried.
  const isFinal = outcome?.status === 'failed' ? outcome.isFinal : true;
  const failure = { status: 'failed', error, isFinal } as const;
  const refusal = { kind: 'attempt', jobId, attempt, first: 0, events: [], outcome: failure };
  return [JSON.stringify(refusal)];
}

function halves(report: AttemptReport): AttemptReport[] {
  const { first, events } = report;
  const middle = Math.ceil(events.length / 2);
  return [
    { ...report, events: events.slice(0, middle), outcome: undefined },
    { ...report, events: events.slice(middle), first: first + middle },
  ];
}
