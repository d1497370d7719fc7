import { of } from 'rxjs';
import { run } from '../../../../sinks/run.js';
import { wallTime } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import type { RunEvent } from '../../../base/events.js';
import { Outage } from '../../../base/outage.js';
import { reasonOf } from '../../../base/reason.js';
import { storedLetter } from '../../../io/connector/dead-letter.js';
import { DueSyncs, withSender, type DeadLetter } from '../../../kernel/flow/on-error.js';
import type { RecentError } from '../../../kernel/meters/stats.js';
import type { WriterPlan } from '../model/block.js';
import { StepError } from '../model/errors.js';
import { LetterFile } from './letter-file.js';
import type { JobPlan } from './plan.js';
import type { Labelled } from './planned.js';
import { within } from './step-parts.js';

export type Keep = (letter: DeadLetter<unknown>) => Promise<void>;

const MOST_RECENT = 20;
const CURE = 'Give the job a dead_letter, or set error_handling.';

/** Does with a run's rejected records what its job says. */
export class Rejections {
  /** How many are stored as dead letters. */
  kept = 0;
  /** How many came after their window had closed. */
  late = 0;
  /** For a job that says nothing of them, and for late ones under `abort`. */
  readonly file: LetterFile | undefined;
  readonly recent: RecentError[] = [];
  /** For an input that still has the records. They are run before each commit, and at the end. */
  readonly dueSyncs = new DueSyncs();
  readonly #outage: Outage;
  #keep: Keep | undefined;

  constructor(
    private readonly job: JobPlan,
    private readonly isEphemeral: boolean,
  ) {
    const { facts, options } = job.definition;
    if (!job.deadLetter && options.error_handling !== 'ignore') this.file = new LetterFile(facts);
    this.#outage = new Outage(job.deadLetter?.label ?? 'dead_letter', () => job.run ?? job);
  }

  get keepsLetters(): boolean {
    return (this.job.deadLetter ?? this.file) !== undefined;
  }

  /** `record` says which it is. It may be acknowledged once this resolves, and `ofBatch` has run. */
  async take(
    letter: DeadLetter<unknown>,
    record: string,
    { isLate = false, ofBatch }: { isLate?: boolean; ofBatch?: DueSyncs | undefined } = {},
  ): Promise<void> {
    const { deadLetter, definition, log, input } = this.job;
    const { stage, error, value } = letter;
    const message = reasonOf(error).replace(`${stage}: `, '');
    const problem = `a record was rejected: ${message}`;
    if (this.recent.push({ stage, at: wallTime(), message, record }) > MOST_RECENT)
      this.recent.shift();
    if (isLate) this.late++;
    // A late record would be late in the next run too, and fail that as well.
    if (!deadLetter && definition.options.error_handling === 'abort' && !isLate) {
      throw new StepError(stage, error, problem);
    }
    const isLogged = this.job.run?.tell({ type: 'dead-letter', stage, error, value, record });
    if (!isLogged) log.warn(`${stage}: ${problem}`);
    if (!this.keepsLetters) return;
    withSender(letter, {
      outage: this.#outage,
      isStopped: () => this.job.run?.isAborted === true,
      needsSync: true,
      dueSyncs: input.plan.resumes ? ofBatch : this.dueSyncs,
    });
    try {
      if (deadLetter) await (this.#keep ??= keeperOf(deadLetter, this.job, this.#outage))(letter);
      else if (this.isEphemeral && (input.plan.resumes || this.job.storePlace))
        throw new Error('a file would go with this container.');
      else await this.file?.add(letter);
    } catch (cause) {
      const told = `a rejected record cannot be kept: ${messageOf(cause)} ${CURE}`;
      throw deadLetter ? new StepError('dead_letter', cause) : new StepError(stage, cause, told);
    }
    this.kept++;
  }
}

function keeperOf({ label, plan }: Labelled<WriterPlan>, job: JobPlan, outage: Outage): Keep {
  if (plan.deadLetters) return plan.deadLetters();
  // Each write is a run of its own, whose outage is the job's.
  const write = within(job, plan.write({ name: label }));
  const onEvent = (event: RunEvent): void => {
    if (event.type === 'retry') outage.goesOn(event.error, event.attempt, event.delayMs);
  };
  let last: Promise<unknown> = Promise.resolve();
  // One after another, since two subscriptions of a writer could be writing to one file.
  return async (letter) => {
    await (last = last.then(() => run(of([{ ...storedLetter(letter) }]).pipe(write), { onEvent })));
    outage.end();
  };
}
