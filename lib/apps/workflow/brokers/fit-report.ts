import { digits } from '../../../base/options.js';
import { WorkflowError } from '../model/errors.js';
import type { AttemptReport, Report } from '../model/messages.js';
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
  const { jobId, attempt, first, events, outcome } = report;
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
