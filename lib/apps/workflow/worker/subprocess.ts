import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { sendTo, spawnChild } from '../../../base/child/spawn.js';
import { after, afterIo } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import type { LogLevel } from '../../../base/log.js';
import { failureOf } from '../model/failure.js';
import {
  endReport,
  type AttemptOutcome,
  type AttemptReport,
  type RunOrder,
} from '../model/messages.js';
import { Cutoff } from './cutoff.js';
import type { LogKeeper } from './log-keeper.js';
import type { AttemptOptions } from './run-attempt.js';

/** How long after its exit a process's output is waited for. A program that it detached may hold it. */
const OUTPUT_GRACE_MS = 1000;

interface SubprocessOptions extends Omit<AttemptOptions, 'actors'> {
  /** The URL of the actors' module. */
  readonly module: string | undefined;
}

/** The first message to a subprocess. Then it gets `'sent'` for each report that has no outcome. */
export type SubprocessInput = Omit<SubprocessOptions, 'signal' | 'report' | 'log'> & {
  order: RunOrder;
};

/** Loaders and actors may use the same channel, so ours have a name of their own. */
export interface FromSubprocess {
  readonly sluiceReport?: AttemptReport;
  readonly sluiceLine?: readonly [LogLevel, string];
}

/** Runs an attempt in a process of its own. Its last report waits until that process is gone. */
export async function runInSubprocess(
  order: RunOrder,
  options: SubprocessOptions,
  keeper: LogKeeper,
): Promise<void> {
  const { module, jobsDir, graceMs, report, log } = options;
  const cutoff = new Cutoff(order, options);
  let child: ChildProcess | undefined;
  let exit: Promise<AttemptOutcome> | undefined;
  let forwarding: Promise<void> | undefined;
  let forwarded = 0;
  let last: AttemptReport | undefined;

  function hear(message: unknown): void {
    const { sluiceReport: heard, sluiceLine: line } = Object(message) as FromSubprocess;
    if (line) log?.[line[0]](line[1]);
    if (heard?.outcome) {
      last = heard;
      // It is about to exit. This starts the grace, in case a hook of the actor's keeps it.
      if (heard.outcome.status !== 'stopped') cutoff.settle(heard.outcome);
    } else if (heard) {
      forwarded += heard.events.length;
      forwarding = report(heard).then(() => {
        if (child) sendTo(child, 'sent');
      });
    }
  }

  /** Its failure counts only if the process reported no outcome, and was not cut off. */
  const runToExit = (): Promise<AttemptOutcome> =>
    new Promise<AttemptOutcome>((resolve, reject) => {
      child = spawnChild('#workflow-attempt', { output: 'pipe' });
      child.on('error', reject).on('message', hear);
      child.on('exit', killGroup.bind(undefined, child));
      followOutput(child, keeper, (code, signal) => {
        // It reports `stopped` on a SIGTERM, which then came from someone else.
        const cause = last ? 'SIGTERM' : (signal ?? `exit code ${String(code)}`);
        resolve(failureOf(`The subprocess ended (${cause}) before its job did.`));
      });
      cutoff.signal.addEventListener('abort', () => child?.kill('SIGTERM'));
      // The timeout is kept here, where an actor that spins cannot hold it up.
      const untimed = { ...order, timeoutMs: undefined };
      sendTo(child, { order: untimed, module, jobsDir, graceMs } satisfies SubprocessInput);
    }).catch((error: unknown) => failureOf(`No subprocess could be started: ${messageOf(error)}`));

  const outcome = await cutoff.guard(() => (exit = runToExit()));
  child?.kill('SIGKILL');
  await exit;
  await forwarding;
  const events = outcome.status === 'succeeded' ? (last?.events ?? []) : [];
  await report({ ...endReport(order, outcome), first: forwarded, events });
}

/** Keeps what the process prints, and prints it too. Calls `onEnd` once it has gone, with all read. */
function followOutput(
  child: ChildProcess,
  keeper: LogKeeper,
  onEnd: (code: number | null, signal: NodeJS.Signals | null) => void,
): void {
  for (const name of ['stdout', 'stderr'] as const) {
    const keep = keeper.stream(name);
    const output = child[name];
    output?.on('data', (chunk: Buffer) => {
      keep(chunk);
      // It waits for a slow reader, as it would if it printed there itself.
      output.pause();
      process[name].write(chunk, () => output.resume());
    });
  }
  child.on('close', onEnd).on('exit', (code, signal) => {
    const grace = after(OUTPUT_GRACE_MS, () => {
      for (const output of [child.stdout, child.stderr]) (output as Socket | null)?.unref();
      // After a turn for I/O, since this process may have been too busy to read.
      afterIo(() => {
        onEnd(code, signal);
      });
    });
    child.on('close', () => {
      grace.unsubscribe();
    });
  });
}

/** The programs that the actor started, and left running. */
function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // There were none, or this is Windows, which has no groups.
  }
}
