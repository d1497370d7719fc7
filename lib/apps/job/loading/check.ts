import type { core, ZodType } from 'zod';
import { describe } from '../../../base/options.js';
import {
  isMap,
  isWorded,
  problemOf,
  strayKeys,
  withKnownKeys,
} from '../../../config/documents/explain.js';
import { readSubstituted } from '../../../config/documents/scalars.js';
import { closest, suggest } from '../../../config/documents/suggest.js';
import type { Path } from '../../../config/documents/tree.js';
import type { Values } from './values.js';

type Issue = core.$ZodIssue;

/** zod drops a key `__proto__`, so it goes through under another name. */
const PROTO = '\0__proto__';

interface Candidate {
  readonly path: Path;
  readonly value: unknown;
  /** What messages call it, such as `files.read_csv`. */
  readonly name: string;
  /** Says where an unknown key belongs, if it belongs somewhere else. */
  readonly misplaced?: (key: string) => string | undefined;
}

/** What `schema` makes of a value, or `undefined` once its mistakes are reported to `values`. */
export function check<T>(values: Values, schema: ZodType<T>, candidate: Candidate): T | undefined {
  const holder = { value: renameKeys(candidate.value, '__proto__', PROTO) };
  for (;;) {
    const result = schema.safeParse(holder.value, { error: withKnownKeys });
    if (result.success) return renameKeys(result.data, PROTO, '__proto__') as T;
    const issues = result.error.issues.flatMap(narrow);
    if (issues.filter((issue) => convert(values, candidate, holder, issue)).length > 0) continue;
    report(values, candidate, holder.value, issues);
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

const pathOf = ({ path }: Issue): string[] =>
  path.map((key) => (key === PROTO ? '__proto__' : String(key)));

const dig = (value: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce<unknown>((inner, key) => Reflect.get(Object(inner) as object, key), value);

/** Turns substituted text into a number, a boolean or null, where the schema takes no text. */
function convert(values: Values, candidate: Candidate, holder: object, issue: Issue): boolean {
  const path = ['value', ...issue.path];
  const text = dig(holder, path);
  if (typeof text !== 'string' || !values.isSubstituted([...candidate.path, ...pathOf(issue)])) {
    return false;
  }
  const value = readSubstituted(text);
  if (value === text || !/^invalid_(type|value|union)$/.test(issue.code)) return false;
  return Reflect.set(dig(holder, path.slice(0, -1)) as object, path.at(-1) as PropertyKey, value);
}

function report(values: Values, candidate: Candidate, root: unknown, issues: Issue[]): void {
  const { isSecret } = values.yaml;
  const nameAt = (path: Path): string =>
    [candidate.name, path.join('.')].filter(Boolean).join(': ');
  /** A misspelt key is one mistake, though it also leaves a key missing. */
  const meant = new Set<string>();

  for (const { issue, key: name, known } of strayKeys(issues)) {
    const path = pathOf(issue);
    const key = name === PROTO ? '__proto__' : name;
    const elsewhere = path.length === 0 && !known.includes(key) && candidate.misplaced?.(key);
    const near = elsewhere ? key : closest(key, known);
    if (near !== undefined) meant.add([...path, near].join('.'));
    // A stray comma or line break can make a key of a part of a password.
    const shown = isSecret && near === undefined ? 'such key' : `key ${describe(key)}`;
    const problem = `${nameAt(path)} has no ${shown}. ${elsewhere || suggest(key, known)}`;
    values.report([...candidate.path, ...path, key], problem, 'key');
  }

  for (const issue of issues) {
    if (issue.code === 'unrecognized_keys') continue;
    const inner = pathOf(issue);
    const path = [...candidate.path, ...inner];
    const value = dig(root, issue.path);
    if (value === undefined && meant.has(inner.join('.'))) continue;
    const message = isWorded(issue) ? values.redact(path, issue.message) : issue.message;
    const mayQuote = !isSecret && !values.isSubstituted(path) && !SECRET.test(inner.join());
    values.report(path, problemOf(nameAt(inner), { ...issue, message }, value, mayQuote));
  }
}

const SECRET = /password|secret|token|connection_string|headers/i;

/** A copy of plain data. Whatever else a user's schema makes is kept as it is. */
function renameKeys(value: unknown, from: string, to: string): unknown {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, from, to));
  if (!isMap(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key === from ? to : key,
      renameKeys(item, from, to),
    ]),
  );
}
