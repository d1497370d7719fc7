import type { RunStats } from '../../../kernel/meters/stats.js';
import { optionsOf } from './store-place.js';
import { placeInInput } from './places.js';
import type { JobPlan } from './plan.js';
import type { PlannedStep } from './planned.js';
import type { Rejections } from './rejections.js';
import { Tally, type StepCounts } from './tally.js';
import type { Totals } from './totals.js';

/** The counts of one run's input and steps. */
export class Tallies {
  readonly input: Tally;
  readonly steps: readonly { readonly step: PlannedStep; readonly tally: Tally }[];
  /** Set once the run has begun. */
  stats: (() => RunStats) | undefined;
  #inputKept = 0;
  /** The input's bad rows up to its latest batch. A later one is read again after a crash. */
  #passed = { rejected: 0, kept: 0 };

  constructor(
    private readonly job: JobPlan,
    private readonly rejections: Rejections,
  ) {
    this.input = new Tally(job.input.label, rejections, placeInInput);
    this.steps = job.steps.map((step) => ({ step, tally: new Tally(step.label, rejections) }));
    this.input.afterReject = () => {
      if (rejections.keepsLetters) this.#inputKept++;
    };
  }

  /** The input has given a batch, or has ended. */
  readonly pass = (): void => {
    this.#passed = { rejected: this.input.rejected, kept: this.#inputKept };
  };

  counts(): StepCounts[] {
    const { input, steps } = this;
    input.received = input.emitted + input.rejected;
    for (const { step, tally } of steps.filter((one) => one.step.state)) {
      tally.filtered = this.stats?.().stages.find(({ name }) => name === step.label)?.dropped ?? 0;
    }
    return [input, ...steps.map(({ tally }) => tally)].map((one) => one.counts());
  }

  /** For the verdict. At a cut, they have only what its commit covers. */
  readonly totals = (isAtCut = false): Totals => {
    const { kept, late, file } = this.rejections;
    const isBehind = isAtCut && !this.job.input.plan.resumes;
    const ahead = isBehind ? this.input.rejected - this.#passed.rejected : 0;
    const steps = this.counts().map((counts, at) => {
      const { received, rejected } = counts;
      const step = this.job.steps[at - 1];
      if (step) return this.#forVerdict(step, counts);
      return { ...counts, received: received - ahead, rejected: rejected - ahead };
    });
    const covered = kept - (isBehind ? this.#inputKept - this.#passed.kept : 0);
    return { steps, kept: covered, late, files: file && covered > 0 ? [file.path] : [] };
  };

  /** Such that they show whether any record has come through the step. */
  #forVerdict({ state, plan, use }: PlannedStep, counts: StepCounts): StepCounts {
    const taken = counts.received - counts.rejected;
    if (state) return { ...counts, filtered: taken };
    // A row goes on when it is staged, and may be refused only in its commit.
    const isStaged = this.job.storePlace && 'write' in plan && !optionsOf(use).foreach;
    return isStaged ? { ...counts, emitted: Math.min(counts.emitted, taken) } : counts;
  }
}
