import { AbortError, OptionError, PartialWriteError } from '../../base/errors.js';
import type { FileEncoder } from '../codecs/codec.js';
import type { SinkContext } from '../connector/sink.js';
import { cannotWrite } from '../locations/file-error.js';
import { PathLocation } from '../locations/path.js';
import { StreamLocation } from '../locations/stream.js';
import type { Drafts } from './drafts.js';
import type { Drafter, MarkedDrafts } from './marked-drafts.js';
import { OpenFile } from './open-file.js';
import { byFolder } from './partitions.js';
import { Patience } from './patience.js';
import { Rolling } from './rolling.js';
import { SeriesCommits } from './series-commits.js';

const unfinished = (): Error => new AbortError('The file was not finished.');

/** One subscription of a sink whose files are drafted. It takes turns, and after a failure writes nothing more. */
export class Series<T> {
  readonly #drafts: Drafts;
  readonly #context: SinkContext;
  readonly #patience: Patience;
  readonly #drafter: Drafter;
  readonly #inCommits: SeriesCommits<T>;
  readonly #rolling: Rolling<T>;
  /** Stays rejected, since the rows of earlier writes went with the failed file. */
  #lastTask = Promise.resolve();
  #isBroken = false;
  /** One for each file that took rows of the last write. */
  #lastFinishes: Promise<void>[] = [];

  /** With `isHandedOver`, the caller holds back the acknowledgements. */
  constructor(
    drafts: Drafts,
    newEncoder: (isPart: boolean) => FileEncoder<T>,
    context: SinkContext,
    private readonly isHandedOver: boolean,
  ) {
    this.#context = context;
    this.#drafts = drafts;
    this.#patience = new Patience(context);
    const writer = {
      newEncoder,
      isHandedOver,
      use: this.#patience.use,
      finish: () => this.#inTurn(() => this.#rolling.finishAll()),
      discard: () =>
        this.#inTurn(() => this.#rolling.discardAll(unfinished())).catch(() => undefined),
    };
    this.#drafter = writer;
    this.#inCommits = new SeriesCommits(drafts, context, writer);
    this.#rolling = new Rolling(drafts, context, this.#inCommits, newEncoder, this.#finishSoon);
  }

  async write(records: readonly T[]): Promise<void> {
    this.#choosePlacing();
    const { folderOf } = this.#drafts;
    const rejected = new Map<number, unknown>();
    await this.#inTurn(async () => {
      await this.#drafts.discarding;
      const finishes = new Set<Promise<void>>();
      const add = async (folder: string, indexes?: readonly number[]): Promise<void> => {
        const own = indexes?.map((at) => records[at] as T) ?? records;
        const taker = await this.#rolling.add(folder, own);
        if (taker instanceof OpenFile) finishes.add(taker.finished);
        // Other partitions have taken their share, so the batch cannot be written again in halves.
        else if (indexes && indexes.length > 1) for (const at of indexes) await add(folder, [at]);
        else rejected.set(indexes?.[0] ?? 0, taker.error);
      };
      if (!folderOf) await add('');
      else for (const group of byFolder(records, folderOf, rejected)) await add(...group);
      if (finishes.size > 0) this.#lastFinishes = [...finishes];
      await this.#rolling.rollIfDue();
    });
    if (rejected.size === 0) return;
    if (!folderOf) throw rejected.get(0);
    throw new PartialWriteError(new Map([...rejected].sort(([one], [other]) => one - other)));
  }

  /** Settles when the files that took the last rows are finished, or have failed. A commit sees to that itself. */
  readonly whenDurable = async (): Promise<void> => {
    if (this.#inCommits.marked) return;
    if (this.#isBroken) return this.#lastTask;
    // Whoever holds back the acknowledgements asks for all rows so far.
    const open = this.isHandedOver ? this.#rolling.files.all.map(({ finished }) => finished) : [];
    await Promise.all([...this.#lastFinishes, ...open]);
  };

  /** A cut finishes the files, so none is due before they are. */
  readonly setsPace = (): boolean =>
    this.#rolling.files.isTimed && this.#inCommits.commits !== undefined;

  /** The source waits for its acknowledgements. */
  readonly flush = (): void => {
    const { placing, target } = this.#drafts;
    if (this.#rolling.files.isEmpty || this.#inCommits.marked) return;
    if (placing !== 'replace') this.#finishSoon();
    else if (this.#context.isWaitedFor()) {
      const problem =
        'is finished only when the input ends, and the source waits for acknowledgements';
      const cure = 'Write to a path, and leave out append: false';
      this.#context.fail(new OptionError(`${target.name} ${problem}. ${cure}.`));
    } else if (this.#context.comesAgain()) this.#inCommits.commits?.waitForEnd();
  };

  async close(isComplete: boolean, hasRunFailed: boolean): Promise<void> {
    if (hasRunFailed) this.#patience.runOut();
    try {
      await this.#close(isComplete, hasRunFailed);
    } finally {
      this.#patience.end();
    }
  }

  async #close(isComplete: boolean, hasRunFailed: boolean): Promise<void> {
    const [drafts, inCommits, rolling] = [this.#drafts, this.#inCommits, this.#rolling];
    if (isComplete) {
      await drafts.discarding;
      this.#choosePlacing();
      if (rolling.files.isEmpty && inCommits.commits)
        await this.#inTurn(() => drafts.prepare().then(() => inCommits.meet()));
      if (drafts.isVacant && !inCommits.marked) await this.write([]);
    } else if (inCommits.commits) await this.#lastTask.catch(() => undefined);
    if (inCommits.marked)
      return this.#leave(inCommits.marked, isComplete || !hasRunFailed, isComplete);
    if (!isComplete && (this.#isBroken || drafts.target instanceof StreamLocation)) {
      // A stream may be stuck, and an abort must not wait for it.
      for (const file of rolling.files.all) file.fail(unfinished());
    } else if (!isComplete && hasRunFailed && this.#isToDiscard) {
      drafts.discarding = this.#inTurn(() => Promise.reject(unfinished())).catch(() => undefined);
      await drafts.discarding;
    } else await this.#inTurn(() => rolling.finishAll({ isLast: true }));
  }

  async #leave(marked: MarkedDrafts, isWanted: boolean, isComplete: boolean): Promise<void> {
    const drafts = this.#drafts;
    // Rows that were lost with a broken file must not be committed, so the drafter stays to say so.
    if (this.#isBroken) {
      marked.leave(undefined, { keepsParts: true });
      return;
    }
    await this.#drafter.finish();
    const isMerged = isWanted && drafts.placing === 'replace';
    if (isMerged) await this.#inTurn(() => this.#inCommits.mergeParts(marked));
    const last = this.#rolling.lastFinished;
    const keepsParts = !isMerged || !this.#context.isBehindAcks();
    const then = last && isComplete ? () => drafts.endSeries(last) : undefined;
    marked.leave(this.#drafter, { keepsParts }, then);
    await this.#inCommits.commits?.settle();
  }

  /** Part of a result must not take the place of a whole one, and what comes again need not be kept. */
  get #isToDiscard(): boolean {
    const { placing, options } = this.#drafts;
    return placing === 'replace' || (placing === 'series' && !options.append);
  }

  #choosePlacing(): void {
    try {
      if (!this.#context.isBehindAcks()) return;
      const { target } = this.#drafts;
      this.#drafts.keepEarlierFiles();
      const isLate = this.#rolling.files.in('')?.isOnly && this.#drafts.placing !== 'replace';
      if (!isLate || target instanceof PathLocation || this.#inCommits.marked) return;
      const error = new OptionError(
        `${target.name} was about to be replaced when a source that acknowledges began, which ` +
          'would lose what earlier runs wrote. Set newFile or append.',
      );
      this.#inTurn(() => Promise.reject(error)).catch(() => undefined);
      throw error;
    } catch (error) {
      this.#context.fail(error);
      throw error;
    }
  }

  /** The source may wait for these files, so no later write can be relied on to report a failure. */
  readonly #finishSoon = (): void => {
    const { files } = this.#rolling;
    const due = files.all;
    const finish = async (): Promise<void> => {
      const isOpen = due.some((file) => files.in(file.folder) === file);
      // A partition that was begun meanwhile has no timer of its own.
      if (isOpen || this.#drafts.folderOf) await this.#rolling.finishAll();
    };
    if (this.#inCommits.marked) this.#inCommits.commits?.cutNow();
    else if (!this.#isBroken) this.#inTurn(finish).catch(this.#context.fail);
  };

  #inTurn(task: () => Promise<void>): Promise<void> {
    return (this.#lastTask = this.#lastTask.then(() => task().catch(this.#fail)));
  }

  readonly #fail = async (cause: unknown): Promise<never> => {
    const { target, placing } = this.#drafts;
    const { current, files } = this.#rolling;
    const location = current && files.in(current.folder)?.location;
    const error = cannotWrite((placing === 'beside' && location ? location : target).name, cause);
    this.#isBroken = true;
    // What a stream was given cannot be taken back.
    const isFreed = location === target && placing === 'replace';
    if (isFreed && !(target instanceof StreamLocation)) this.#drafts.isVacant = true;
    // The first error says more than one of these.
    await this.#rolling.discardAll(error).catch(() => undefined);
    throw error;
  };
}
