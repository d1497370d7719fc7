import { firstValueFrom, from } from 'rxjs';
import { resumed, type Chunk, type FileEncoder } from '../codecs/codec.js';
import { contentOf, storedForm } from '../codecs/gzip.js';
import type { SinkCommits } from '../connector/sink-commits.js';
import type { SinkContext } from '../connector/sink.js';
import { publishWhole } from '../locations/location.js';
import type { FileDraft, FileLocation, LocationUse } from '../locations/location.js';
import { StreamLocation } from '../locations/stream.js';
import { stagingOf } from './disk-staging.js';
import { draftAt, type Drafts } from './drafts.js';
import { MarkedDrafts, type Drafter } from './marked-drafts.js';
import { FileMark } from './marked-target.js';
import type { OpenFile, Placer } from './open-file.js';

/** What `SeriesCommits` needs of its `Series`. */
interface Writer<T> extends Drafter {
  readonly newEncoder: (isPart: boolean) => FileEncoder<T>;
  readonly use: () => LocationUse;
  /** The caller holds back the acknowledgements. */
  readonly isHandedOver: boolean;
}

/**
 * Ties one subscription's files to the run's commits. Each stays hidden until a commit covers it.
 * A file that replaces the target is written in parts, which are made into one at the end.
 */
export class SeriesCommits<T> implements Placer<T> {
  /** Set once its files are part of the run's commits. */
  marked: MarkedDrafts | undefined;
  /** The parts of a format that has no end are stretches of one file, so they have one encoder. */
  #stretching: FileEncoder<T> | undefined;

  constructor(
    private readonly drafts: Drafts,
    private readonly context: SinkContext,
    private readonly writer: Writer<T>,
  ) {}

  get commits(): SinkCommits | undefined {
    return this.context.commits({ evenIfNotLast: true });
  }

  /** Before a file: takes part in the run's commits if it can, and finds what an unfinished run has left. */
  async meet(): Promise<void> {
    const { drafts, context, commits, writer } = this;
    const { target } = drafts;
    if (!commits || target instanceof StreamLocation) return;
    const isFirst = !this.marked;
    const marked = (this.marked ??= await this.#enter(commits));
    if (!marked) {
      const mark = new FileMark(commits.marks, 'file', target.name);
      if (await mark.get()) drafts.keepEarlierFiles({ isResumed: true });
      else if (context.comesAgain() && !context.isBehindAcks()) mark.set({});
      return;
    }
    // What follows a commit may outlast this subscription.
    const inRun = target.within?.({ outage: context.outage(), signal: context.signal() });
    await marked.open(writer, inRun ?? target);
    if (isFirst && marked.parts.length > 0) await this.#learnColumns(marked.parts);
    if (drafts.placing !== 'replace' && marked.parts.length > 0) await this.#releaseParts(marked);
  }

  /** Before a partition's file. Earlier files are expected if the source, or the run, goes on after them. */
  async refuseRepeat(folder: string): Promise<void> {
    const { drafts, context, commits } = this;
    if (!drafts.mayRepeat || context.isBehindAcks()) return;
    const resumes = commits && context.comesAgain();
    const mark = resumes ? new FileMark(commits.marks, 'file', drafts.target.name) : undefined;
    if (!(await mark?.get())) {
      await drafts.refuseRepeat(this.#at(drafts.target), folder);
      await mark?.setNow({});
    }
    drafts.mayRepeat = false;
  }

  /** How a part begins. */
  nextPart(): { encoder: FileEncoder<T>; isStart: boolean } {
    const encoder = this.#stretching ?? this.writer.newEncoder(true);
    if (encoder.finish) return { encoder, isStart: true };
    return { encoder: (this.#stretching = encoder), isStart: !this.marked?.parts.length };
  }

  locate({ isOnly, folder }: OpenFile<T>): FileLocation {
    return this.marked && isOnly ? this.drafts.target : this.drafts.next(folder);
  }

  draft({ isOnly, folder, over }: OpenFile<T>, location: FileLocation): Promise<FileDraft> {
    const destiny = isOnly ? undefined : { over, seriesSince: this.drafts.seriesSince };
    const at = this.#at(location);
    return this.marked?.draft(at, destiny) ?? draftAt(at, { makesFolder: folder !== '' });
  }

  /** Gives `read` the newest form of the target. */
  withNewest(read: (file: FileLocation, stamp?: string) => Promise<void>): Promise<void> {
    const readAt = (name: string, stamp: string) => read(this.#named(name), stamp);
    return this.marked?.withNewest(readAt) ?? read(this.#at(this.drafts.target));
  }

  /** The parts stay as they are, so a run that is killed after this only does it again. */
  async mergeParts({ parts }: MarkedDrafts): Promise<void> {
    await this.#merge(parts, await draftAt(this.#at(this.drafts.target)));
  }

  async #enter(commits: SinkCommits): Promise<MarkedDrafts | undefined> {
    const { target, placing, options } = this.drafts;
    if (!stagingOf(target)) return undefined;
    const canMark =
      placing === 'replace' ? options.isMergeable : commits.isLast || this.writer.isHandedOver;
    const isLeft = (await new FileMark(commits.marks, 'drafts', target.name).get()) !== undefined;
    if (!isLeft && !(canMark && this.context.comesAgain())) return undefined;
    return MarkedDrafts.enter(target.name, commits, this.context.fail);
  }

  /** The encoders of a sink share their columns. The first stretch has the header, and the newest file all columns. */
  async #learnColumns(parts: readonly string[]): Promise<void> {
    const { encoder } = this.nextPart();
    const part = this.#named(parts.at(encoder.finish ? -1 : 0) as string);
    await firstValueFrom(from(resumed(encoder, contentOf(part))), { defaultValue: '' });
  }

  /** The input turns out to have no end, so the parts join the series. */
  async #releaseParts(marked: MarkedDrafts): Promise<void> {
    const { drafts } = this;
    const { seriesSince } = drafts;
    if (this.nextPart().encoder.finish) {
      marked.releaseParts(() => ({ to: drafts.next().name, seriesSince }));
      return;
    }
    await this.#merge(marked.parts, await marked.draft(this.#at(drafts.next()), { seriesSince }));
    marked.releaseParts();
  }

  async #merge(parts: readonly string[], draft: FileDraft): Promise<void> {
    const encoder = this.writer.newEncoder(false);
    const add = async (chunk: Chunk) => draft.write(await storedForm(chunk, this.drafts.target));
    await publishWhole(draft, async () => {
      if (parts.length === 0) await add(await encoder.encode([], true));
      for (const part of parts.map((name) => this.#named(name))) {
        if (encoder.finish)
          for await (const one of resumed(encoder, contentOf(part))) await add(one);
        else for await (const bytes of part.read?.() ?? []) await draft.write(bytes);
      }
      await add((await encoder.finish?.()) ?? '');
    });
  }

  #named(name: string): FileLocation {
    return this.#at(this.drafts.target.beside?.(name) as FileLocation);
  }

  #at(location: FileLocation): FileLocation {
    return location.within?.(this.writer.use()) ?? location;
  }
}
