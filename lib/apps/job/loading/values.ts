import { dirname } from 'node:path';
import { redact } from '../../../base/redact.js';
import type { Origin } from '../../../config/documents/check.js';
import { MOST_SHOWN } from '../../../config/documents/document.js';
import {
  MOST_CHARACTERS,
  MOST_DEPTH,
  MOST_VALUES,
  TOO_DEEP,
  TOO_MUCH,
} from '../../../config/documents/limits.js';
import { readSubstituted } from '../../../config/documents/scalars.js';
import { suggest } from '../../../config/documents/suggest.js';
import { keysOf, type Path, type Tree } from '../../../config/documents/tree.js';
import { checkStaysData, endsInQuotes } from './input-guard.js';
import { JobFileError, type Mistake } from './job-file-error.js';
import {
  asLookup,
  asReference,
  inputAt,
  keyFiles,
  LITERAL_HINT,
  splitPlaceholders,
  Unresolved,
} from './placeholders.js';
import type { YamlFile } from './yaml-file.js';

const HIDDEN = '${…}';

/** A shorter value is hidden only as a word of its own, and where it is known to be meant. */
const SHORTEST_SECRET = 4;

const CREDENTIAL = /^(?:user|(?:key_)?password|token)$/;

const idOf = (path: Path): string => JSON.stringify(path.map(String));

/** The values of a file, with substitutions made only in the parts that are asked for. */
export class Values implements Origin {
  readonly mistakes: Mistake[] = [];
  readonly secretKeys = /password|secret|token|connection_string|headers/i;
  /** A `${input:…}` has been met. */
  hasReadInput = false;
  readonly #substituted = new Set<string>();
  readonly #failed = new Set<string>();
  /** What came from variables and files. */
  readonly #secrets = new Set<string>();
  readonly #open = new Set<string>();
  readonly #fromFile: (target: string) => string | undefined;
  /** The place in the file that is being filled, also while a reference leads elsewhere. */
  #filling: { readonly path: Path; readonly isQuoted: boolean } | undefined;
  #values = 0;
  #characters = 0;
  #depth = 0;

  constructor(
    readonly yaml: YamlFile,
    readonly input?: unknown,
  ) {
    this.#fromFile = keyFiles(dirname(yaml.file));
  }

  /** Plain data. What has a mistake is `undefined`, and the mistake is noted. */
  at(path: Path): unknown {
    const tree = this.yaml.treeAt(path);
    return tree && this.#build(tree, path);
  }

  get isSecret(): boolean {
    return this.yaml.isSecret;
  }

  isSubstituted(path: Path): boolean {
    return isWithin(this.#substituted, path);
  }

  /** People quote a port, leave a password empty, and give one of digits without quotes. */
  reread(path: Path, value: unknown): unknown {
    const isConnection = this.yaml.isSecret;
    const isEmpty = value === null || value === '';
    if (isConnection && isEmpty && CREDENTIAL.test(String(path.at(-1)))) return undefined;
    if (typeof value === 'string') {
      const other = readSubstituted(value);
      const isMeant = this.isSubstituted(path) || (isConnection && other !== null);
      return isMeant ? other : value;
    }
    const tree = this.yaml.treeAt(path);
    return isConnection && !isEmpty && tree?.kind === 'scalar' && tree.value === value
      ? tree.source
      : value;
  }

  /** Notes a mistake, unless it only follows from a value that could not be made. */
  report(path: Path, problem: string, part?: 'key' | 'value'): void {
    if (part !== 'key' && isWithin(this.#failed, path)) return;
    this.mistakes.push(this.yaml.mistakeAt(path, problem, part));
  }

  add(path: Path, word: () => string, part?: 'key' | 'value'): void {
    this.report(path, word(), part);
  }

  /** Only for as many mistakes as are shown, since each may be held against thousands of names. */
  suggest(word: string, tree: Tree | undefined): string {
    return this.mistakes.length < MOST_SHOWN ? suggest(word, keysOf(tree)) : '';
  }

  /** A block's own words about `path`, without what was substituted. */
  redact(path: Path, problem: string): string {
    const long = [...this.#secrets].filter((secret) => secret.length >= SHORTEST_SECRET);
    const rest = redact(problem, long, HIDDEN);
    if (!this.isSubstituted(path)) return rest;
    // A quotation that is cut short would match no secret.
    return rest
      .replace(/'[^']*…'/g, `'${HIDDEN}'`)
      .replace(/[^\s'"`]+/g, (word) => (this.#secrets.has(word) ? HIDDEN : word));
  }

  #build(tree: Tree, path: Path): unknown {
    this.#spend(path, String(path.at(-1)).length);
    if (tree.kind === 'mistake') return this.#fail(path, tree.problem);
    if (tree.kind === 'scalar') {
      return typeof tree.value === 'string' ? this.#text(tree.value, path) : tree.value;
    }
    const entries = this.#deeper(path, () =>
      [...tree.children].map(([key, child]) => [key, this.#build(child, [...path, key])] as const),
    );
    return tree.kind === 'map' ? Object.fromEntries(entries) : entries.map(([, value]) => value);
  }

  #text(text: string, path: Path): unknown {
    this.#spend(path, text.length, 0);
    if (!text.includes('${')) return text;
    const id = idOf(path);
    if (this.#open.has(id)) return this.#fail(path, 'This reference leads back to itself.');
    this.#open.add(id);
    try {
      const value = this.#expand(text, path);
      if (value === undefined) this.#failed.add(id);
      return value;
    } catch (error) {
      if (error instanceof Unresolved) return this.#fail(path, error.message);
      throw error;
    } finally {
      this.#open.delete(id);
    }
  }

  /** A `${…}` that stands alone keeps the type of what it refers to. */
  #expand(text: string, path: Path): unknown {
    const outer = this.#filling;
    let written = '';
    const parts = splitPlaceholders(text).map((part) => {
      if (typeof part === 'string') {
        written += part;
        return part;
      }
      this.#filling = outer ?? { path, isQuoted: endsInQuotes(written) };
      try {
        return this.#deeper(path, () => this.#fill(part.body, path));
      } finally {
        this.#filling = outer;
      }
    });
    if (parts.length === 1) return parts[0];
    if (parts.includes(undefined)) return undefined;
    if (parts.some((part) => typeof part === 'object')) {
      throw new Unresolved(`A map, a list or null cannot be a part of text. ${LITERAL_HINT}`);
    }
    return parts.join('');
  }

  #fill(body: string, path: Path): unknown {
    this.#spend(path, 0);
    const lookup = asLookup(body);
    if (!lookup) return this.#follow(body, path);
    this.#substituted.add(idOf(path));
    const { source, target, fallback } = lookup;
    const name = this.#expand(target, path);
    if (name === undefined) return undefined;
    if (typeof name !== 'string') throw new Unresolved('The name in this must be text.');
    if (source === 'input') return this.#fromInput(name, fallback, path);
    const value = source === 'env' ? process.env[name] : this.#fromFile(name);
    if (typeof value === 'string') {
      this.#spend(path, value.length, 0);
      this.#secrets.add(value);
      return value;
    }
    if (fallback !== undefined) return this.#expand(fallback, path);
    // What follows a name may be a default that lacks its comma, and so a password.
    const [variable = ''] = /^[\w.]*/.exec(target) ?? [];
    throw new Unresolved(
      source === 'env'
        ? `The variable ${variable || 'that this names'} is not set, and no default follows a comma.`
        : 'The file that this names does not exist or lacks the key, and no default follows a comma.',
    );
  }

  #fromInput(key: string, fallback: string | undefined, path: Path): unknown {
    this.hasReadInput = true;
    const value = inputAt(this.input, key);
    if (value === undefined && fallback !== undefined) return this.#expand(fallback, path);
    if (value === undefined) {
      const [shown = ''] = /^[\w.[\]-]*/.exec(key) ?? [];
      throw new Unresolved(`The input has no ${shown || 'value'}, and no default follows a comma.`);
    }
    this.#spend(path, JSON.stringify(value).length, 0);
    checkStaysData(value, this.#filling?.path ?? path, this.#filling?.isQuoted);
    return value;
  }

  #follow(body: string, path: Path): unknown {
    const { yaml } = this;
    const target = asReference(body, path);
    if (!target || !yaml.treeAt(target.slice(0, 1))) {
      // In a job file, it may belong to a template or an expression.
      if (!yaml.isSecret) return `\${${body}}`;
      const forms = '${env:NAME}, ${file:PATH:KEY} or a reference to a value in this file';
      throw new Unresolved(`This is not ${forms}. ${LITERAL_HINT}`);
    }
    const missing = target.findIndex((_, index) => !yaml.treeAt(target.slice(0, index + 1)));
    if (missing >= 0) {
      const hint = this.suggest(String(target[missing]), yaml.treeAt(target.slice(0, missing)));
      throw new Unresolved(`This refers to a key that does not exist. ${hint} ${LITERAL_HINT}`);
    }
    if (target.every((key, index) => key === path[index])) {
      throw new Unresolved('This reference leads back to itself.');
    }
    this.#substituted.add(idOf(path));
    return this.at(target);
  }

  #fail(path: Path, problem: string): unknown {
    this.report(path, problem);
    this.#failed.add(idOf(path));
    return undefined;
  }

  #deeper<T>(path: Path, work: () => T): T {
    if (this.#depth === MOST_DEPTH) throw new JobFileError([this.yaml.mistakeAt(path, TOO_DEEP)]);
    this.#depth++;
    try {
      return work();
    } finally {
      this.#depth--;
    }
  }

  #spend(path: Path, characters: number, values = 1): void {
    this.#values += values;
    this.#characters += characters;
    if (this.#values > MOST_VALUES || this.#characters > MOST_CHARACTERS) {
      throw new JobFileError([this.yaml.mistakeAt(path, TOO_MUCH)]);
    }
  }
}

function isWithin(ids: ReadonlySet<string>, path: Path): boolean {
  return ids.size > 0 && path.some((_, index) => ids.has(idOf(path.slice(0, index + 1))));
}
