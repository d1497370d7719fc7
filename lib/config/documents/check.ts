import type { core, ZodType } from 'zod';
import { describe, isObject } from '../../base/options.js';
import { isWorded, knownKeys, problemOf, withKnownKeys } from './explain.js';
import { closest, suggest } from './suggest.js';
import type { Path } from './tree.js';

type Issue = core.$ZodIssue;

/** zod drops a key `__proto__`, so it goes through under another name. */
const PROTO = '\0__proto__';

/** The document that a value comes from, to which its mistakes are reported. */
export interface Origin {
  /** `word` need not be called for a mistake that is not shown, since a suggestion takes time. */
  add(path: Path, word: () => string, part?: 'key' | 'value'): void;
  /** No message may quote any of its values. */
  readonly isSecret?: boolean;
  /** Nor the values under keys that match this. */
  readonly secretKeys?: RegExp;
  /** The value there was put in for a `${…}`, so it is text and may be a secret. */
  isSubstituted?(path: Path): boolean;
  /** What else the value there may mean, for a schema that does not take it as it is. */
  reread?(path: Path, value: unknown): unknown;
  /** A schema's own words, without what was substituted. */
  redact?(path: Path, problem: string): string;
}

interface Candidate {
  readonly path: Path;
  readonly value: unknown;
  /** What messages call it, such as `files.read_csv`, or how they name each path within it. */
  readonly name: string | ((path: Path) => string);
  /** Says where an unknown key belongs, if it belongs somewhere else. */
  readonly misplaced?: (key: string) => string | undefined;
}

/** What `schema` makes of a value, or `undefined` once its mistakes are reported to `origin`. */
export function check<T>(origin: Origin, schema: ZodType<T>, candidate: Candidate): T | undefined {
  const holder = {
    value: renameKeys(candidate.value, '__proto__', PROTO),
    reread: new Set<string>(),
  };
  for (;;) {
    const result = schema.safeParse(holder.value, { error: withKnownKeys });
    if (result.success) return renameKeys(result.data, PROTO, '__proto__') as T;
    const issues = result.error.issues.flatMap(narrow);
    if (issues.filter((issue) => convert(origin, candidate, holder, issue)).length > 0) continue;
    report(origin, candidate, holder.value, issues);
    return undefined;
  }
}

/** Of a union, the issues of the form that the value comes closest to. */
function narrow(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const isOtherKind = ({ code, path }: Issue): boolean =>
    path.length === 0 && ['invalid_type', 'invalid_value', 'invalid_union'].includes(code);
  const weigh = (issues: Issue[]): number =>
    issues.reduce(
      (sum, one) => sum + ('keys' in one ? 2 * one.keys.length : 1 / (one.path.length || 1)),
      0,
    );
  const [best] = issue.errors
    .map((issues) => issues.flatMap(narrow))
    .filter((issues) => !issues.some(isOtherKind))
    .sort((a, b) => weigh(a) - weigh(b));
  return best?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

const pathOf = ({ path }: Issue): Path =>
  (path as Path).map((key) => (key === PROTO ? '__proto__' : key));

const dig = (value: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce<unknown>((inner, key) => Reflect.get(Object(inner) as object, key), value);

/** Gives a value that is of the wrong type its other meaning, once. */
function convert(
  origin: Origin,
  candidate: Candidate,
  holder: { readonly reread: Set<string> },
  issue: Issue,
): boolean {
  const path = ['value', ...issue.path];
  const given = dig(holder, path);
  const isWrongType = given === '' || /^invalid_(type|value|union)$/.test(issue.code);
  if (
    'expected' in issue &&
    ['object', 'array'].includes(issue.expected) &&
    typeof given !== 'string'
  )
    return false;
  if (!origin.reread || !isWrongType || holder.reread.has(path.join('\0'))) return false;
  holder.reread.add(path.join('\0'));
  const value = origin.reread([...candidate.path, ...pathOf(issue)], given);
  if (value === given) return false;
  return Reflect.set(dig(holder, path.slice(0, -1)) as object, path.at(-1) as PropertyKey, value);
}

function report(origin: Origin, candidate: Candidate, root: unknown, issues: Issue[]): void {
  const { isSecret, secretKeys } = origin;
  const { name, misplaced } = candidate;
  const nameAt = (path: Path): string =>
    typeof name === 'string' ? [name, path.join('.')].filter(Boolean).join(': ') : name(path);
  /** A misspelt key is one mistake, though it also leaves a key missing. */
  const meant = new Set<string>();

  function wordStray(path: Path, key: string, known: string[]): string {
    const elsewhere = path.length === 0 && !known.includes(key) && misplaced?.(key);
    const near = elsewhere ? key : closest(key, known);
    if (near !== undefined) meant.add(nameAt([...path, near])).add(nameAt(path));
    // A stray comma or line break can make a key of a part of a password.
    const shown = isSecret && near === undefined ? 'such key' : `key ${describe(key)}`;
    return `${nameAt(path)} has no ${shown}. ${elsewhere || suggest(key, known)}`;
  }

  for (const issue of issues.filter((one) => one.code === 'unrecognized_keys')) {
    const path = pathOf(issue);
    for (const key of issue.keys.map((one) => (one === PROTO ? '__proto__' : one))) {
      origin.add(
        [...candidate.path, ...path, key],
        () => wordStray(path, key, knownKeys(issue)),
        'key',
      );
    }
  }

  for (const issue of issues.filter((one) => one.code !== 'unrecognized_keys')) {
    const inner = pathOf(issue);
    const path = [...candidate.path, ...inner];
    const value = dig(root, issue.path);
    const isLack = value === undefined || issue.message.startsWith('needs');
    if (isLack && meant.has(nameAt(inner))) continue;
    const message = (isWorded(issue) && origin.redact?.(path, issue.message)) || issue.message;
    const mayQuote = !isSecret && !origin.isSubstituted?.(path) && !secretKeys?.test(inner.join());
    origin.add(path, () => problemOf(nameAt(inner), { ...issue, message }, value, mayQuote));
  }
}

/** A copy of plain data. Whatever else a user's schema makes is kept as it is. */
function renameKeys(value: unknown, from: string, to: string): unknown {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, from, to));
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key === from ? to : key,
      renameKeys(item, from, to),
    ]),
  );
}
