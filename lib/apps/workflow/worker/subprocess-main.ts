// Where the subprocess of an attempt begins.
import { once } from 'node:events';
import { dieWithParent } from '../../../base/child/lifeline.js';
import { failureOf } from '../model/failure.js';
import type { AttemptReport } from '../model/messages.js';
import { loadActors } from './load-actors.js';
import { runAttempt } from './run-attempt.js';
import type { FromSubprocess, SubprocessInput } from './subprocess-protocol.js';

dieWithParent('group');

async function report(sluiceReport: AttemptReport): Promise<void> {
  const message: FromSubprocess = { sluiceReport };
  // Whatever the actor has left open must not keep the process.
  process.send?.(message, () => sluiceReport.outcome && process.exit());
  await once(process, 'message');
}

const [{ order, module, jobsDir, graceMs }] = (await once(process, 'message')) as [SubprocessInput];
// An actor that waits for nothing but its signal would otherwise let the process end.
process.channel?.ref();
try {
  const actors = module === undefined || order.job !== undefined ? {} : await loadActors(module);
  const stopping = new AbortController();
  process.on('SIGTERM', () => {
    stopping.abort();
  });
  await runAttempt(order, { actors, jobsDir, graceMs, signal: stopping.signal, report });
} catch (error) {
  const { jobId, attempt } = order;
  await report({
    kind: 'attempt',
    jobId,
    attempt,
    first: 0,
    events: [],
    outcome: failureOf(error),
  });
}
