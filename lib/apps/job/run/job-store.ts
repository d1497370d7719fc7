import { tap } from 'rxjs';
import { SluiceError } from '../../../base/errors.js';
import { digits } from '../../../base/options.js';
import type { RunStore } from '../../../kernel/flow/run-options.js';
import type { Run } from '../../../kernel/runs/run.js';
import type { SourceAccount } from '../../../strategies/commits/account.js';
import { Commits } from '../../../strategies/commits/commits.js';
import type { Ledger } from '../../../strategies/commits/ledger.js';
import type { Participant } from '../../../strategies/commits/participant.js';
import { randomText, shortKey } from '../../../strategies/stores/format.js';
import type { JobPlan } from './plan.js';
import type { Rejections } from './rejections.js';
import type { Batches } from './step-parts.js';
import type { Tallies } from './tallies.js';
import { addTotals, NO_TOTALS, rejectedIn, type Totals } from './totals.js';
import { hasRejectedAll } from './verdict.js';
import {
  journalOf,
  MARKS,
  readMark,
  START_OVER,
  type Journal,
  type Shapes,
} from './store-journal.js';
import { digest, optionsOf, shelfOf, storesOf, type Stores } from './store-place.js';

const NOT_ALONE = 'Another run of this job has used its store meanwhile. Run one at a time.';

/** A job's store for one run. It adds the job's counts to each commit, so that the next run has them. */
export class JobStore implements Participant {
  /** Holds what belongs to one pass over the input. */
  readonly home: RunStore;
  /** Holds what later passes need too. */
  readonly lasting: RunStore;
  /** The input cannot go on where it was, but an earlier run has read all of it. */
  skipsInput = false;
  #hasReadAll = false;
  #hasCompleted = false;
  readonly #job: JobPlan;
  readonly #rejections: Rejections;
  readonly #tallies: Tallies;
  #ledger!: Ledger;
  #account: SourceAccount | undefined;
  /** What the store has, and this run's own totals as of then. */
  #last: { stored: Totals; own: Totals; token?: string } = { stored: NO_TOTALS, own: NO_TOTALS };
  #prepared: { stored: Totals; own: Totals; token?: string; refused: number } | undefined;
  #refusing: Promise<unknown> = Promise.resolve();
  #isOver = false;

  constructor(job: JobPlan, stores: Stores, rejections: Rejections, tallies: Tallies) {
    [this.#job, this.#rejections, this.#tallies] = [job, rejections, tallies];
    const last = tallies.steps.at(-1);
    if (last) last.tally.afterReject = () => this.#noteRefusal();
    const { definition, input } = job;
    // A workflow may run one job for several files at once.
    const variant = input.plan.resumes ? undefined : definition.variant;
    const own = storesOf(definition, stores, variant === undefined ? undefined : digest(variant));
    [this.home, this.lasting] = [own.home, own.lasting];
  }

  /** Of this run and those that it resumes. */
  get totals(): Totals {
    return addTotals(this.#last.stored, this.#last.own, this.#tallies.totals());
  }

  /** Decides whether the run resumes, and clears what it must not find. */
  async open(
    startOver: boolean,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<void> {
    const { log, replacements, input } = this.#job;
    if (startOver) {
      await this.#clear(this.lasting, signal);
      log.info('The job starts over, with an empty store.');
    }
    // The rows that wait to replace a table go with their run.
    if (startOver || replacements.length > 0) return this.#clear(this.home, signal);

    const textOf = await this.#loadMarks(signal);
    const journal = journalOf(textOf(MARKS.journal), textOf(MARKS.refusals));
    if (journal && !journal.isTracked && !input.plan.resumes && this.#startsOver(journal)) {
      log.info(`The last run was cut short, and ${input.label} cannot resume, so it starts over.`);
      return this.#clear(this.home, signal);
    }
    this.#checkShapes(textOf(MARKS.shapes));
    if (!journal) return this.forgetInput(signal);
    this.#resume(journal);
    const read = journal.steps[0]?.received ?? 0;
    const where = input.plan.resumes ? '' : ` after ${digits(read)} records`;
    log.info(`The last run did not come to its end, so this one resumes${where}.`);
  }

  /** Clears the keys that were to be remembered until the input ended. */
  async forgetInput(signal: AbortSignal = new AbortController().signal): Promise<void> {
    for (const { label, use, state } of this.#job.steps) {
      if (use.block.name !== 'dedupe' || state?.outlivesInput) continue;
      await this.#clear(this.home, signal, `dedupe:${label}`);
    }
  }

  /** Before a `REPLACE`: another run clears the store as it starts, and this one then lacks rows. */
  async checkIsAlone(signal: AbortSignal): Promise<void> {
    const tokens = [this.#last.token, this.#prepared?.token ?? this.#last.token];
    const { token } = journalOf((await this.#loadMarks(signal))(MARKS.journal)) ?? {};
    // A commit may have landed during that read.
    tokens.push(this.#last.token, this.#prepared?.token ?? this.#last.token);
    if (!tokens.includes(token)) throw new SluiceError(NOT_ALONE);
  }

  get isOver(): boolean {
    return this.#isOver;
  }

  /** Joins the run's commits, and gives what follows its input. */
  atInput(run: Run): Batches {
    const commits = Commits.of(run);
    this.#ledger = commits.ledger as Ledger;
    commits.join(this);
    const { pass } = this.#tallies;
    const complete = (): void => {
      pass();
      this.#hasReadAll = true;
    };
    return tap({ next: pass, complete });
  }

  readonly atEnd = tap<unknown>({ complete: () => (this.#hasCompleted = true) });

  meet(account: SourceAccount): void {
    this.#account ??= account;
  }

  async prepare(isLast: boolean): Promise<undefined> {
    const { input, replacements } = this.#job;
    const { marks } = this.#ledger;
    await this.#refusing;
    // The records that they stand for will not come again.
    await this.#rejections.dueSyncs.run();
    await Promise.all(Object.values(MARKS).map((name) => marks.get(name)));
    const { token } = journalOf(await marks.get(MARKS.journal)) ?? {};
    if (replacements.length > 0 && token !== this.#last.token) throw new SluiceError(NOT_ALONE);
    const own = this.#tallies.totals(true);
    const stored = addTotals(this.#last.stored, this.#last.own, own);
    const isTracked = this.#account?.hasStore ?? false;
    const isDrained = this.#account?.source.member.isDraining ?? false;
    const isFinished = isLast && (isTracked || !isDrained) && !input.plan.resumes;
    this.#isOver ||= isFinished || (this.#hasCompleted && input.plan.resumes === true);
    this.#prepared = { stored, own, refused: 0 };

    const shapes = this.#shapes((state) => !isFinished || state.outlivesInput === true);
    const hasShapes = Object.keys(shapes).length > 0;
    marks.set(MARKS.shapes, hasShapes ? JSON.stringify({ version: 1, shapes }) : undefined);
    if (this.#isOver) {
      marks.set(MARKS.journal, undefined);
      marks.set(MARKS.refusals, undefined);
    } else if (!input.plan.resumes || isNews(this.#last.stored, stored)) {
      const journal: Journal = {
        ...stored,
        version: 1,
        token: (this.#prepared.token = randomText()),
        isTracked,
        hasReadAll: this.#hasReadAll && !isDrained,
        keepsLetters: this.#rejections.keepsLetters,
      };
      marks.set(MARKS.journal, JSON.stringify(journal));
    }
    return undefined;
  }

  /** The last step has rejected a record, perhaps within the commit that is being written. */
  async #noteRefusal(): Promise<void> {
    const prepared = this.#prepared;
    if (prepared?.token === undefined) return;
    const text = JSON.stringify({ version: 1, token: prepared.token, count: ++prepared.refused });
    await (this.#refusing = this.#refusing.then(() =>
      this.#ledger.marks.setNow(MARKS.refusals, text),
    ));
  }

  committed(): undefined {
    if (this.#prepared) this.#last = this.#prepared;
    this.#prepared = undefined;
  }

  async rollBack(): Promise<void> {
    if (this.#job.replacements.length > 0) {
      this.#job.run?.fail(new SluiceError(NOT_ALONE));
      return;
    }
    const { marks } = this.#ledger;
    this.#prepared = undefined;
    this.#refusing = Promise.resolve();
    const journal = journalOf(await marks.get(MARKS.journal), await marks.get(MARKS.refusals));
    this.#resume(journal ?? NO_TOTALS, this.#tallies.totals());
  }

  #resume(stored: Totals, own = NO_TOTALS): void {
    this.#last = { stored, own };
    const { input, steps } = this.#job;
    if (input.plan.resumes) return;
    for (const { label, plan } of steps) {
      const emitted = stored.steps.find((step) => step.label === label)?.emitted ?? 0;
      if ('goOnAfter' in plan) plan.goOnAfter?.(emitted);
    }
  }

  /** For an input that begins at its start each time. */
  #startsOver({ steps, hasReadAll }: Journal): boolean {
    const { input, definition, log } = this.#job;
    const all = this.#job.steps;
    const hasLeftTraces = all.some(
      ({ plan, state }, at) =>
        ('write' in plan ? !plan.overwrites : state?.outlivesInput) && steps[at + 1]?.received,
    );
    if (!hasLeftTraces) return true;
    // It drops what comes again, before that can do any harm.
    const first = all.find(({ plan, state }) => 'write' in plan || state);
    if (first?.use.block.name === 'dedupe') return false;
    if (definition.input.block.name === 'std.read') {
      log.warn(`${input.label} takes what it is given now as new. If it is not, ${START_OVER}.`);
    } else if (hasReadAll) {
      this.skipsInput = true;
    } else {
      throw new SluiceError(
        `The last run was cut short, and ${input.label} cannot resume, so what that run wrote ` +
          `would be written again. Once that does no harm, ${START_OVER}.`,
      );
    }
    return false;
  }

  #shapes(isKept: (state: { outlivesInput?: boolean }) => boolean): Record<string, string> {
    const { steps, input, definition } = this.#job;
    const shapes = steps.flatMap(({ label, state }) =>
      state && isKept(state) ? [[label, digest(state.shape)] as const] : [],
    );
    // Half of one file must not be added to the whole of another.
    const { file, table } = optionsOf(definition.input);
    const ofInput = digest([input.label, file, table]);
    return Object.fromEntries(
      input.plan.resumes || !isKept({}) ? shapes : [['input', ofInput], ...shapes],
    );
  }

  #checkShapes(text: string | undefined): void {
    const { shapes = {} } = readMark<Shapes>(text, (mark) => mark.shapes) ?? {};
    const now = this.#shapes(() => true);
    // In the midst of an input, a new step would miss its first part.
    const labels = Object.keys('input' in shapes ? { ...now, ...shapes } : shapes);
    const changed = labels.find((label) => shapes[label] !== now[label]);
    if (changed === undefined) return;
    throw new SluiceError(
      `The job's store was made with another ${changed}. Change that back, or ${START_OVER}.`,
    );
  }

  async #loadMarks(signal: AbortSignal): Promise<(name: string) => string | undefined> {
    const keys = Object.values(MARKS).map(shortKey);
    const { backend, shelf } = shelfOf(this.home, 'marks');
    const rows = await backend.load(shelf, keys, signal);
    return (name) => rows.get(shortKey(name))?.text;
  }

  #clear(store: RunStore, signal: AbortSignal, part = ''): Promise<void> {
    const { backend, shelf } = shelfOf(store, part);
    return backend.clear(shelf, signal);
  }
}

/** Processes that share a stream share its journal, so it is written only when the verdict changes. */
const isNews = (before: Totals, now: Totals): boolean =>
  rejectedIn(before) !== rejectedIn(now) ||
  hasRejectedAll(before.steps) !== hasRejectedAll(now.steps);
