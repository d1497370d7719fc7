import { mkdir, realpath } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { sql } from 'kysely';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { silentLog, type Log } from '../../../base/log.js';
import { digits } from '../../../base/options.js';
import { cannotRead } from '../../../io/locations/file-error.js';
import { PathLocation, statOf } from '../../../io/locations/path.js';
import type { RunHandle } from '../../../kernel/flow/start.js';
import { openSqlite } from '../../../systems/sqlite/embedded/open-sqlite.js';
import type { JobDefinition } from '../model/definition.js';
import type { JobPlan } from '../run/plan.js';
import { claimFileOf } from '../run/store-place.js';
import { Claim } from './claim.js';
import { checkDistinct, countsIn, letterFilesOf, lettersIn } from './letters.js';
import type { JobReplay, ReplayOptions, ReplayOutcome } from './options.js';
import { checkFilesAreFree, planFrom, replayStage } from './stage.js';

const MOST_NAMED = 3;

const letters = (count: number): string => `${digits(count)} ${count === 1 ? 'letter' : 'letters'}`;
const sum = (counts: Map<string, number>): number =>
  [...counts.values()].reduce((all, one) => all + one, 0);

export function replayJob(definition: JobDefinition, log: Log, options: ReplayOptions): JobReplay {
  const replay = new Replay(definition, log, options);
  const done = alone(claimFileOf(definition).replace(/json$/, 'lock'), () => replay.run());
  return {
    done,
    drain() {
      replay.drain();
      return done;
    },
  };
}

/** Node cannot lock a file. SQLite can, and its lock goes with the process. */
async function alone<R>(path: string, work: () => Promise<R>): Promise<R> {
  await mkdir(dirname(path), { recursive: true });
  let db: ReturnType<typeof openSqlite> | undefined;
  const lock = { isHeld: false };
  try {
    db = openSqlite(path, { busyTimeoutMs: 0 });
    return await db.transaction().execute(async (transaction) => {
      await sql`pragma user_version = 1`.execute(transaction);
      lock.isHeld = true;
      return work();
    });
  } catch (error) {
    if (lock.isHeld || !/locked|busy/i.test(messageOf(error))) throw error;
    throw new SluiceError('Another replay of this job is running.', { cause: error });
  } finally {
    await db?.destroy();
  }
}

/** Takes one file at a time, and within it one stage. */
class Replay {
  #sent = 0;
  #kept = 0;
  readonly #places = new Set<string>();
  #run: RunHandle | undefined;
  #isDraining = false;
  readonly #signal: AbortSignal;
  /** The files that the caller has named. They are left empty, and not deleted. */
  #named: string[] = [];

  constructor(
    private readonly definition: JobDefinition,
    private readonly log: Log,
    private readonly options: ReplayOptions,
  ) {
    this.#signal = options.signal ?? new AbortController().signal;
  }

  drain(): void {
    this.#isDraining = true;
    this.#run?.drain().catch(() => undefined);
  }

  async run(): Promise<ReplayOutcome> {
    const claimFile = claimFileOf(this.definition);
    const left = await Claim.left(claimFile);
    const paths = await this.#paths(left);
    if (left)
      this.log.info(
        `The last replay did not come to its end, so this one goes on with ${left.path}.`,
      );
    let isOver = !left || (await this.#finish(left));
    for (const path of paths) {
      if (!isOver || !(isOver = !this.#isDraining)) break;
      if (await this.#isWorthTaking(path))
        isOver = await this.#finish(await Claim.of(path, claimFile));
    }
    return this.#outcome(isOver);
  }

  async #paths(left: Claim | undefined): Promise<string[]> {
    const { files = [] } = this.options;
    const paths = new Set<string>();
    for (const file of files.length > 0 ? files : await letterFilesOf(this.definition)) {
      const path = await realpath(file).catch(async (error: unknown) => {
        const whole = await realpath(dirname(file)).then(
          (folder) => resolve(folder, basename(file)),
          () => undefined,
        );
        if (whole === undefined || whole !== left?.path) throw cannotRead(file, error);
        this.#named.push(whole);
      });
      if (path !== undefined && path !== left?.taken.name) paths.add(path);
    }
    if (files.length > 0) this.#named.push(...paths);
    else await checkDistinct([...paths].filter((path) => path !== left?.path));
    return [...paths];
  }

  /** Checks what it can while the file is still as it was. */
  async #isWorthTaking(path: string): Promise<boolean> {
    const counts = await countsIn(new PathLocation(path));
    const obstacles = new Map<string, string>();
    for (const stage of counts.keys()) {
      const obstacle = await this.#withPlan(stage, silentLog, async (job) => {
        await job.open(job.steps);
        await checkFilesAreFree(job, this.#signal);
      });
      if (obstacle !== undefined) obstacles.set(stage, obstacle);
    }
    if (obstacles.size < counts.size) return true;
    this.#tellOf(obstacles, counts);
    this.#noteKept(sum(counts), path);
    return false;
  }

  /** Says whether it came to the end of the file. */
  async #finish(claim: Claim): Promise<boolean> {
    // A running job may have had the file open for one more letter as it was renamed.
    for (
      let size = -1;
      (await statOf(claim.taken.name)) && size !== (size = await claim.taken.size());
    ) {
      await claim.goBackTo(null);
      const counts = await countsIn(claim.taken);
      const obstacles = new Map<string, string>();
      for (const stage of new Set([...claim.begun, ...counts.keys()])) {
        const reached = { end: false };
        const obstacle = await this.#withPlan(stage, this.log, (job) =>
          replayStage(job, claim, stage, {
            signal: this.#signal,
            onSent: (count) => (this.#sent += count),
            onEnd: () => (reached.end = true),
            onStart: (run) => {
              this.#run = run;
              if (this.#isDraining) this.drain();
            },
          }),
        );
        if (obstacle === undefined && !reached.end) return false;
        if (obstacle === undefined) continue;
        if (claim.begun.includes(stage)) {
          throw new SluiceError(
            `The letters of ${stage} are half sent, and now ${obstacle} Change the job back.`,
          );
        }
        obstacles.set(stage, obstacle);
      }
      this.#tellOf(obstacles, counts);
      await claim.begin(null);
      for await (const lines of obstacles.size > 0 ? lettersIn(claim.taken) : []) {
        await claim.keep(
          lines.filter(({ letter }) => obstacles.has(letter.stage)).map(({ text }) => text),
        );
      }
    }
    const count = sum(await countsIn(claim.kept));
    this.#noteKept(count, await claim.release({ leavesEmpty: this.#named.includes(claim.path) }));
    return true;
  }

  /** Gives why the stage's letters cannot be sent, or else uses its plan. */
  async #withPlan(
    stage: string,
    log: Log,
    use: (job: JobPlan) => Promise<void>,
  ): Promise<string | undefined> {
    this.#signal.throwIfAborted();
    const job = await planFrom(this.definition, stage, log);
    if (typeof job === 'string') return job;
    await use(job).finally(() => job.close());
    return undefined;
  }

  #tellOf(obstacles: Map<string, string>, counts: Map<string, number>): void {
    for (const [stage, why] of obstacles) {
      this.log.warn(`${letters(counts.get(stage) ?? 0)} of ${stage} cannot be sent again: ${why}`);
    }
  }

  #noteKept(count: number, path: string | undefined): void {
    if (count === 0 || path === undefined) return;
    this.#kept += count;
    this.#places.add(path);
  }

  #outcome(isOver: boolean): ReplayOutcome {
    const [sent, kept, places] = [this.#sent, this.#kept, [...this.#places]];
    const folders = [...new Set(places.map((path) => dirname(path)))];
    const where = (places.length > MOST_NAMED ? folders : places).join(' and ');
    const sentences = [`Sent ${letters(sent)} again.`];
    if (kept > 0) sentences.push(`Kept ${letters(kept)} in ${where}.`);
    if (!isOver) sentences.push('It was stopped, and the next replay goes on from there.');
    else if (kept === 0) sentences.push('None is left.');
    return { exitCode: kept > 0 ? 3 : 0, sent, kept, summary: sentences.join(' ') };
  }
}
