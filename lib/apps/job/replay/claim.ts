// A replay renames a file of letters, gathers those that stay in a hidden one, and gives that the old name.
// Its claim says how far that has come, so each move may be cut short. A change needs a new `version`.
import { appendFile, link, rename, rm, truncate, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { wallTime } from '../../../base/clock.js';
import { storedForm } from '../../../io/codecs/gzip.js';
import { nameInSeries } from '../../../io/files/path-series.js';
import { checkpointFile } from '../../../io/folders/progress.js';
import { cannotWrite, FileError } from '../../../io/locations/file-error.js';
import { PathLocation, statOf, syncToDisk } from '../../../io/locations/path.js';

interface Facts {
  readonly version: 1;
  readonly path: string;
  readonly token: string;
  /** The stages of which letters may have been sent. */
  readonly begun: readonly string[];
  /** The one batch that may be uncommitted: where it began, and the length of the kept letters then. */
  readonly last?: {
    readonly stage: string | null;
    readonly position: string;
    readonly bytes: number;
  };
}

export class Claim {
  /** The letters as they were found. */
  readonly taken: PathLocation;
  /** Those that have failed again, or cannot be sent. */
  readonly kept: PathLocation;
  readonly #file: string;
  #facts: Facts;

  private constructor(file: string, facts: Facts) {
    const beside = (prefix: string) =>
      new PathLocation(
        join(dirname(facts.path), `${prefix}-${facts.token}-${basename(facts.path)}`),
      );
    [this.#file, this.#facts] = [file, facts];
    [this.taken, this.kept] = [beside('replaying'), beside('.partial')];
  }

  /** That of a replay which was cut short. */
  static async left(file: string): Promise<Claim | undefined> {
    const text = await checkpointFile(file).load();
    if (text == null) return undefined;
    try {
      const facts = JSON.parse(text) as Partial<Facts>;
      if (facts.version === 1 && Array.isArray(facts.begun)) return new Claim(file, facts as Facts);
    } catch {
      // It is refused below.
    }
    throw new FileError(file, undefined, 'it is damaged, or from a newer version.');
  }

  static async of(path: string, file: string): Promise<Claim> {
    const token = crypto.randomUUID().slice(0, 8);
    const claim = new Claim(file, { version: 1, path, token, begun: [] });
    await claim.#save({});
    await rename(path, claim.taken.name).catch(async (error: unknown) => {
      await rm(file);
      throw cannotWrite(path, error);
    });
    await Promise.all([syncToDisk(claim.taken.name), claim.#syncFolder()]);
    return claim;
  }

  get path(): string {
    return this.#facts.path;
  }

  /** That of the last batch comes first, since it has to be settled before any other. */
  get begun(): readonly string[] {
    return this.#facts.begun;
  }

  /** Before a batch of a stage, or with `null` before the letters that cannot be sent are copied. */
  async begin(stage: string | null, position = ''): Promise<void> {
    const begun = [...new Set([stage ?? [], this.begun].flat())];
    await this.#save({ begun, last: { stage, position, bytes: await this.kept.size() } });
  }

  /** If the store is still where the last batch began, what that has kept will come again. */
  async goBackTo(stage: string | null, position = ''): Promise<void> {
    const { last } = this.#facts;
    if (last?.stage !== stage || last.position !== position) return;
    if ((await this.kept.size()) > last.bytes) await truncate(this.kept.name, last.bytes);
  }

  /** Resolves once the lines would outlast a power cut. */
  async keep(lines: readonly string[]): Promise<void> {
    if (lines.length === 0) return;
    const [{ name }, isNew] = [this.kept, (await this.kept.size()) === 0];
    const mode = (await statOf(this.taken.name))?.mode;
    await appendFile(name, await storedForm(`${lines.join('\n')}\n`, this.kept), { mode });
    await Promise.all([syncToDisk(name), isNew && this.#syncFolder()]);
  }

  /** Gives the path that the kept letters now have, if there are any. */
  async release({ leavesEmpty }: { readonly leavesEmpty: boolean }): Promise<string | undefined> {
    await rm(this.taken.name, { force: true });
    await this.#syncFolder();
    const path = (await this.kept.size()) > 0 ? await this.#publish() : undefined;
    await rm(this.kept.name, { force: true });
    if (leavesEmpty) await writeFile(this.path, '', { flag: 'a' });
    await this.#syncFolder();
    await rm(this.#file);
    return path;
  }

  /** A running job may have made the file anew, and a link never takes another's place. */
  async #publish(): Promise<string> {
    const { path, kept } = this;
    if (((await statOf(kept.name))?.nlink ?? 1) > 1) return path;
    try {
      await link(kept.name, path);
      return path;
    } catch {
      const other = nameInSeries(path, wallTime(), 0);
      await rename(kept.name, other);
      return other;
    }
  }

  async #save(news: Partial<Facts>): Promise<void> {
    this.#facts = { ...this.#facts, ...news };
    await checkpointFile(this.#file).save(JSON.stringify(this.#facts));
    await syncToDisk(dirname(this.#file), { isFolder: true });
  }

  #syncFolder(): Promise<void> {
    return syncToDisk(dirname(this.path), { isFolder: true });
  }
}
