import { resolve } from 'node:path';
import type { Path } from '../../../config/documents/tree.js';
import { readText } from './yaml-file.js';

/** Why a `${…}` has no value. It never holds a value itself. */
export class Unresolved extends Error {}

export const LITERAL_HINT = 'For the characters themselves, write $${.';

const LOOKUP = /^\s*(?:oc\.(?=env))?(env|file|input):/;
const REFERENCE = /^(\.*)([\w-]+(?:\.[\w-]+|\[[\w.-]+\])*)$/;

/** Text cut into what stays and, as `{ body }`, each outermost `${body}`. `$${` gives `${`. */
export function splitPlaceholders(text: string): (string | { body: string })[] {
  const parts = [];
  let [depth, start] = [0, 0];
  for (const { 0: mark, index } of text.matchAll(/\$?\$\{|[{}]/g)) {
    if (depth === 0 && mark.startsWith('$')) {
      parts.push(text.slice(start, index), mark === '$${' ? '${' : '');
      start = index + mark.length;
      if (mark === '${') depth = 1;
    } else if (depth > 0) {
      depth += mark === '}' ? -1 : 1;
      if (depth > 0) continue;
      parts.push({ body: text.slice(start, index) });
      start = index + 1;
    }
  }
  const rest = text.slice(start);
  if (depth > 0 && LOOKUP.test(rest)) throw new Unresolved('A ${ has no closing }.');
  return [...parts, depth > 0 ? `\${${rest}` : rest].filter((part) => part !== '');
}

const unquote = (text: string): string => text.trim().replace(/^(['"])(.*)\1$/s, '$2');

interface Lookup {
  readonly source: string;
  /** `NAME`, `PATH:KEY` or `KEY`. */
  readonly target: string;
  readonly fallback: string | undefined;
}

export function asLookup(body: string): Lookup | undefined {
  const [prefix, source] = LOOKUP.exec(body) ?? [];
  if (prefix === undefined || source === undefined) return undefined;
  const rest = body.slice(prefix.length);
  let depth = 0;
  for (const { 0: mark, index } of rest.matchAll(/[{},]/g)) {
    if (mark !== ',') depth += mark === '{' ? 1 : -1;
    else if (depth === 0) {
      return {
        source,
        target: rest.slice(0, index).trim(),
        fallback: unquote(rest.slice(index + 1)),
      };
    }
  }
  return { source, target: rest.trim(), fallback: undefined };
}

/** The path that `body` names when it stands at `from`. One leading dot is the map around it. */
export function asReference(body: string, from: Path): Path | undefined {
  const [, dots, keys] = REFERENCE.exec(body.trim()) ?? [];
  if (dots === undefined || keys === undefined || dots.length > from.length) return undefined;
  const steps = [...keys.matchAll(/\[(.+?)\]|[\w-]+/g)].map(([key, inner]) => inner ?? key);
  return [...(dots ? from.slice(0, -dots.length) : []), ...steps];
}

/** What `a.b` or `a[0]` names in a job's input. It is text, as a variable is, or a map or list. */
export function inputAt(input: unknown, key: string): unknown {
  const value = (key.match(/[^.[\]]+/g) ?? []).reduce<unknown>(
    (holder, step) => (isHolder(holder) && Object.hasOwn(holder, step) ? holder[step] : undefined),
    input,
  );
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return isHolder(value) ? structuredClone(value) : (value ?? undefined);
}

const isHolder = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/** Gives the value for a `PATH:KEY`, from a file of `KEY=VALUE` lines. Each file is read once. */
export function keyFiles(dir: string): (target: string) => string | undefined {
  const files = new Map<string, Map<string, string>>();
  return (target) => {
    const colon = target.lastIndexOf(':');
    if (colon < 1) throw new Unresolved('A value from a file is written ${file:PATH:KEY}.');
    const file = resolve(dir, target.slice(0, colon));
    const values = files.get(file) ?? readKeys(file);
    files.set(file, values);
    return values.get(target.slice(colon + 1));
  };
}

function readKeys(file: string): Map<string, string> {
  const read = readText(file);
  if ('problem' in read) {
    if (read.isMissing) return new Map();
    throw new Unresolved(`The file that this names ${read.problem}.`);
  }
  const lines = [...read.text.matchAll(/^([^=\r\n]+)=(.*)$/gm)];
  return new Map(
    lines.map(([, key = '', value = '']) => [key.trim().replace(/^export /, ''), unquote(value)]),
  );
}
