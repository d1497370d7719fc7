// Where the subprocess of an attempt begins.
import { once } from 'node:events';
import { dieWithParent } from '../../../base/child/lifeline.js';
import { failureOf } from '../model/failure.js';
import { endReport, type AttemptReport } from '../model/messages.js';
import { loadActors } from './load-actors.js';
import { logTo } from './log-keeper.js';
import { runAttempt } from './run-attempt.js';
import type { FromSubprocess, SubprocessInput } from './subprocess.js';

const log = logTo((...sluiceLine) => {
  process.send?.({ sluiceLine } satisfies FromSubprocess, () => undefined);
});

const flushed = (output: NodeJS.WriteStream): Promise<unknown> =>
  new Promise((resolve) => output.write('', resolve));

async function report(sluiceReport: AttemptReport): Promise<void> {
  // An exit drops what a pipe has not yet taken.
  if (sluiceReport.outcome) await Promise.all([process.stdout, process.stderr].map(flushed));
  const message: FromSubprocess = { sluiceReport };
  // Whatever the actor has left open must not keep the process.
  process.send?.(message, () => sluiceReport.outcome && process.exit());
  await once(process, 'message');
}

async function run({ order, module, jobsDir, graceMs }: SubprocessInput): Promise<void> {
  // An actor that waits for nothing but its signal would otherwise let the process end.
  process.channel?.ref();
  const actors = module === undefined || order.job !== undefined ? {} : await loadActors(module);
  const stopping = new AbortController();
  process.on('SIGTERM', () => {
    stopping.abort();
  });
  await runAttempt(order, { actors, jobsDir, graceMs, signal: stopping.signal, report, log });
}

dieWithParent('group');
process.once('message', (input: SubprocessInput) => {
  run(input).catch((error: unknown) => report(endReport(input.order, failureOf(error))));
});
