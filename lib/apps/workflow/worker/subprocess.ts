import type { ChildProcess } from 'node:child_process';
import { sendTo, spawnChild } from '../../../base/child/spawn.js';
import { messageOf } from '../../../base/errors.js';
import { failureOf } from '../model/failure.js';
import type { AttemptReport, Outcome, RunOrder } from '../model/messages.js';
import { Cutoff } from './cutoff.js';
import type { SendReport } from './reporter.js';
import type { AttemptOptions } from './run-attempt.js';
import type { FromSubprocess, SubprocessInput, ToSubprocess } from './subprocess-protocol.js';

interface SubprocessOptions extends Omit<AttemptOptions, 'actors'> {
  readonly module: string | undefined;
}

/** Runs an attempt in a process of its own. Its last report waits until that process is gone. */
export async function runInSubprocess(order: RunOrder, options: SubprocessOptions): Promise<void> {
  const { module, jobsDir, graceMs, report } = options;
  const cutoff = new Cutoff(order, options);
  const subprocess = new Subprocess(cutoff, report);
  // The timeout is kept here, where an actor that spins cannot hold it up.
  const input = { order: { ...order, timeoutMs: undefined }, module, jobsDir, graceMs };
  const outcome = await cutoff.guard(() => subprocess.run(input));
  const { first, events } = await subprocess.end();
  const { jobId, attempt } = order;
  const rest = outcome.status === 'succeeded' ? events : [];
  await report({ kind: 'attempt', jobId, attempt, first, events: rest, outcome });
}

class Subprocess {
  readonly #cutoff: Cutoff;
  readonly #report: SendReport;
  #child: ChildProcess | undefined;
  #exit: Promise<Outcome> | undefined;
  #forwarding: Promise<void> | undefined;
  #forwarded = 0;
  #last: AttemptReport | undefined;

  constructor(cutoff: Cutoff, report: SendReport) {
    this.#cutoff = cutoff;
    this.#report = report;
  }

  /** Resolves when the process has ended. */
  run(input: SubprocessInput): Promise<Outcome> {
    this.#exit = new Promise<Outcome>((resolve, reject) => {
      const child = (this.#child = spawnChild('#workflow-attempt'));
      child.on('error', reject);
      child.on('message', this.#hear);
      child.on('exit', () => {
        this.#killGroup();
      });
      child.on('close', (code, signal) => {
        resolve(this.#outcomeAfter(signal ?? `exit code ${String(code)}`));
      });
      this.#cutoff.signal.addEventListener('abort', () => child.kill('SIGTERM'));
      this.#send(input);
    }).catch((error: unknown) => failureOf(`No subprocess could be started: ${messageOf(error)}`));
    return this.#exit;
  }

  /** Kills the process if it is still there, and gives the events that are yet to be reported. */
  async end(): Promise<Pick<AttemptReport, 'first' | 'events'>> {
    this.#child?.kill('SIGKILL');
    await this.#exit;
    await this.#forwarding;
    return { first: this.#forwarded, events: this.#last?.events ?? [] };
  }

  readonly #hear = (message: unknown): void => {
    const report = (message as Partial<FromSubprocess> | null)?.sluiceReport;
    if (!report) return;
    const { outcome, events } = report;
    if (outcome) {
      this.#last = report;
      // It is about to exit. This starts the grace, in case a hook of the actor's keeps it.
      if (outcome.status !== 'stopped') this.#cutoff.settle(outcome);
    } else {
      this.#forwarded += events.length;
      this.#forwarding = this.#report(report).then(() => {
        this.#send('sent');
      });
    }
  };

  /** Counts only if it reported no outcome, and was not cut off. */
  #outcomeAfter(how: string): Outcome {
    // It reports `stopped` on a SIGTERM, which then came from someone else.
    const cause = this.#last ? 'SIGTERM' : how;
    return failureOf(`The subprocess ended (${cause}) before its job did.`);
  }

  #send(message: ToSubprocess): void {
    if (this.#child) sendTo(this.#child, message);
  }

  /** The programs that the actor started, and left running. */
  #killGroup(): void {
    try {
      if (this.#child?.pid) process.kill(-this.#child.pid, 'SIGKILL');
    } catch {
      // There were none, or this is Windows, which has no groups.
    }
  }
}
