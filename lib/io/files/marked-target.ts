import { randomUUID } from 'node:crypto';
import { isObject } from '../../base/options.js';
import type { Participant } from '../../strategies/commits/participant.js';
import type { SinkCommits } from '../connector/sink-commits.js';
import type { SinkContext } from '../connector/sink.js';
import { cannotWrite, FileError } from '../locations/file-error.js';

const VERSION = 1;

/** What a store knows of a file that a sink writes. */
export class FileMark<Facts extends object> {
  readonly #name: string;
  readonly #lastsForRun: boolean;

  constructor(
    private readonly marks: SinkCommits['marks'],
    kind: 'file' | 'drafts' | 'parts',
    private readonly file: string,
  ) {
    this.#name = `${kind}:${file}`;
    // Drafts may wait for their names even after the last commit.
    this.#lastsForRun = kind !== 'drafts';
  }

  async get(): Promise<Facts | undefined> {
    const text = await this.marks.get(this.#name, { lastsForRun: this.#lastsForRun });
    if (text === undefined) return undefined;
    try {
      const facts: unknown = JSON.parse(text);
      if (isObject(facts) && facts.version === VERSION) return facts as Facts;
    } catch {
      // It is refused below.
    }
    const problem = "the store's mark of it is damaged, or from a newer version.";
    throw new FileError(this.file, undefined, problem);
  }

  set(facts: Facts | undefined): void {
    this.marks.set(this.#name, textOf(facts));
  }

  setNow(facts: Facts | undefined): Promise<void> {
    return this.marks.setNow(this.#name, textOf(facts));
  }
}

const textOf = (facts: object | undefined): string | undefined =>
  facts && JSON.stringify({ version: VERSION, ...facts });

/** By the marks of a run, and then by kind and path. */
const inRuns = new WeakMap<object, Map<string, MarkedTarget>>();

/** A path whose content is part of a run's commits. All the run's writers of the path share one. */
export abstract class MarkedTarget implements Participant {
  /** Tells this run's marks from another process's. */
  protected readonly writer = randomUUID();
  protected writers = 0;
  /** It was refused, so it is left as it is. */
  #isRefused = false;
  #leave: (() => void) | undefined;
  #lastTask: Promise<unknown> = Promise.resolve();

  constructor(
    readonly path: string,
    protected readonly commits: SinkCommits,
    private readonly fail: SinkContext['fail'],
  ) {}

  /** Counts one more writer of the path. */
  static enter<T extends MarkedTarget>(
    this: new (path: string, commits: SinkCommits, fail: SinkContext['fail']) => T,
    path: string,
    commits: SinkCommits,
    fail: SinkContext['fail'],
  ): T {
    const known = inRuns.get(commits.marks) ?? new Map<string, MarkedTarget>();
    const key = `${this.name}:${path}`;
    const target = known.get(key) ?? new this(path, commits, fail);
    inRuns.set(commits.marks, known.set(key, target));
    target.writers++;
    target.#leave = commits.join(target);
    return target as T;
  }

  async rollBack(): Promise<void> {
    // To throw would only ask for another rollback.
    if (!this.#isRefused) await this.goBack().catch(this.fail);
  }

  /** Takes back what no commit covers. */
  protected abstract goBack(): Promise<void>;

  protected leaveIfUnused(): void {
    if (this.writers === 0) this.#leave?.();
  }

  protected inTurn<R>(task: () => Promise<R>): Promise<R> {
    const result = this.#lastTask.then(task);
    this.#lastTask = result.catch(() => undefined);
    return result;
  }

  protected readonly blame = (error: unknown): never => {
    throw cannotWrite(this.path, error);
  };

  protected checkOwner(mark: { readonly writer?: string } | undefined): void {
    if (mark?.writer === undefined || mark.writer === this.writer) return;
    this.refuse('another process with the same store writes it too. Give each its own path.');
  }

  protected refuseChanged(what: string): never {
    this.refuse(
      `${what}, so it cannot hold each record once. Put it back as it was, write to another ` +
        'path, or start over with an empty store. Give each process its own path.',
    );
  }

  protected refuse(problem: string): never {
    this.#isRefused = true;
    throw new FileError(this.path, undefined, problem);
  }
}
