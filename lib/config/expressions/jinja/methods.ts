import type { JobRecord } from '../../records/record.js';
import { isList, isRecord, ownField } from '../../records/values.js';
import {
  capitalize,
  characters as charactersOf,
  codePoints,
  join,
  replaceEach,
  split,
  words,
} from '../python/text.js';
import { spendOn, spendOnMatches } from '../shared/budget.js';
import { callable, type Callable, type Callables } from './callable.js';
import { braceFormat, pad } from './format.js';
import { kind, plain, toInteger, toList, toText } from './values.js';

const LINE_END = /\r\n?|\n/g;

function asText(value: unknown): string {
  const text = plain(value);
  if (typeof text === 'string') return text;
  throw new TypeError(`A string is needed, but this is ${kind(value)}.`);
}

function asObject(value: unknown): JobRecord {
  if (isRecord(value)) return value;
  throw new TypeError(`An object is needed, but this is ${kind(value)}.`);
}

export function strip(text: string, characters: unknown, sides = 'lr'): string {
  if (characters === undefined || characters === null) {
    return sides === 'lr' ? text.trim() : sides === 'l' ? text.trimStart() : text.trimEnd();
  }
  const unwanted = new Set(charactersOf(asText(characters)));
  const isKept = (character: string): boolean => !unwanted.has(character);
  const all = charactersOf(text);
  const start = sides.includes('l') ? all.findIndex(isKept) : 0;
  const end = sides.includes('r') ? all.findLastIndex(isKept) + 1 : all.length;
  return start < 0 ? '' : all.slice(start, end).join('');
}

function splitAtMost(text: string, separator: unknown = null, most: unknown = -1): string[] {
  const parts = separator === null ? words(text) : split(text, asText(separator));
  const count = toInteger(most);
  if (count < 0 || count >= parts.length) return parts;
  const rest =
    separator === null
      ? text.slice([...text.matchAll(/\S+/g)][count]?.index)
      : parts.slice(count).join(asText(separator));
  return [...parts.slice(0, count), rest];
}

export function replace(text: string, old: string, by: string, most: unknown): string {
  const parts = old === '' ? ['', ...charactersOf(text), ''] : split(text, old);
  const count = toInteger(most ?? -1);
  if (count < 0 || count >= parts.length - 1) return join(parts, by);
  return join([...parts.slice(0, count), parts.slice(count).join(old)], by);
}

const onText = (takes: string, run: (text: string, ...values: never[]) => unknown): Callable =>
  callable(takes, (subject: unknown, ...values: never[]) =>
    run(spendOn(asText(subject)), ...values),
  );

const padding = (align: string): Callable =>
  onText('width fillchar', (text, width: unknown, fill: unknown = ' ') =>
    pad(text, toInteger(width), align, asText(fill)),
  );

const affix = (method: 'startsWith' | 'endsWith'): Callable =>
  onText('affix', (text, given: unknown) =>
    (isList(given) ? given : [given]).some((part) => text[method](asText(part))),
  );

const matching = (pattern: RegExp): Callable => onText('', (text) => pattern.test(text));

/** All that a template can call on a value. No function is ever looked up on the value itself. */
export const methods: Callables = {
  upper: onText('', (text) => text.toUpperCase()),
  lower: onText('', (text) => text.toLowerCase()),
  capitalize: onText('', capitalize),
  title: onText('', (text) => replaceEach(text, /\p{Cased}+/gu, capitalize)),
  strip: onText('chars', strip),
  lstrip: onText('chars', (text, characters: unknown) => strip(text, characters, 'l')),
  rstrip: onText('chars', (text, characters: unknown) => strip(text, characters, 'r')),
  split: onText('sep maxsplit', splitAtMost),
  splitlines: onText('', (text) =>
    text
      ? spendOnMatches(text, LINE_END)
          .replace(/\r?\n$/, '')
          .split(LINE_END)
      : [],
  ),
  replace: onText('old new count', (text, old: unknown, by: unknown, most: unknown) =>
    replace(text, asText(old), asText(by), most),
  ),
  startswith: affix('startsWith'),
  endswith: affix('endsWith'),
  find: onText('sub', (text, part: unknown) => {
    const index = text.indexOf(asText(part));
    return index < 0 ? index : codePoints(text.slice(0, index)).length;
  }),
  count: onText('sub', (text, part: unknown) => split(text, asText(part)).length - 1),
  join: onText('items', (text, items: unknown) => join(toList(items).map(asText), text)),
  format: onText('*', braceFormat),
  zfill: onText('width', (text, width: unknown) => pad(text, toInteger(width), '=', '0')),
  ljust: padding('<'),
  rjust: padding('>'),
  isdigit: matching(/^\p{Nd}+$/u),
  isalpha: matching(/^\p{L}+$/u),
  isalnum: matching(/^[\p{L}\p{N}]+$/u),
  keys: callable('', (object: unknown) => Object.keys(asObject(object))),
  values: callable('', (object: unknown) => Object.values(asObject(object))),
  items: callable('', (object: unknown) => Object.entries(asObject(object))),
  get: callable('key default', (object: unknown, key: unknown, fallback: unknown = null) => {
    const value = ownField(asObject(object), toText(key));
    return value === undefined ? fallback : value;
  }),
};
