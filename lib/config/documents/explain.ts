import type { core } from 'zod';
import { describe, digits } from '../../base/options.js';
import { closest } from './suggest.js';

type Issue = core.$ZodIssue;

const KINDS: Partial<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  object: 'a map',
  record: 'a map',
  array: 'a list',
  tuple: 'a list',
  null: 'null',
};

const UNITS: Partial<Record<string, string>> = { string: 'character', array: 'item' };

/** Starts the message of an issue for which the schema has no words. The keys it knows follow. */
const UNWORDED = '\0';

/** The `error` of every parse, since an issue does not say which keys its object takes. */
export const withKnownKeys = ({ inst }: core.$ZodRawIssue): string =>
  UNWORDED + (inst && 'shape' in inst ? Object.keys(inst.shape as object).join('\n') : '');

export const isWorded = ({ message }: Issue): boolean => !message.startsWith(UNWORDED);

/** The keys that an object with a stray one takes. `$schema` is only for editors. */
export const knownKeys = (issue: Issue): string[] =>
  isWorded(issue)
    ? []
    : issue.message
        .slice(1)
        .split('\n')
        .filter((key) => key && key !== '$schema');

/** What is wrong with the option called `name`, which has `value`. */
export function problemOf(name: string, issue: Issue, value: unknown, mayQuote: boolean): string {
  if (isWorded(issue)) return asSentence(name, issue.message);
  return `${name} ${value === undefined ? 'is missing.' : explain(issue, value, mayQuote)}`;
}

/** The sentence that follows the name of an option that has the wrong `value`. */
function explain(issue: Issue, value: unknown, mayQuote: boolean): string {
  const wanted = takes(issue);
  if (wanted === undefined) return 'is not valid.';
  if (issue.code === 'too_small' || issue.code === 'too_big') return `takes ${wanted}.`;
  const sentence = `takes ${wanted}, but got ${mayQuote ? quote(value) : kindOf(value)}.`;
  const words = choices(issue);
  const meant = typeof value === 'string' ? closest(value, words) : undefined;
  if (meant !== undefined) return `${sentence} Did you mean '${meant}'?`;
  if (/number/.test(wanted) && typeof value === 'string' && /^-?\d/.test(value)) {
    return `${sentence} Write plain digits, with no quotes, unit or exponent.`;
  }
  if (!/\btext\b/.test(wanted) || value === null || typeof value === 'string') return sentence;
  return `${sentence} If it is meant as text, put it in quotes.`;
}

/** Joins the name of an option to a schema's own words, which may or may not begin with a verb. */
const asSentence = (name: string, words: string): string =>
  `${name}${/^(takes|must|needs|is) /.test(words) ? '' : ':'} ${words.replace(/(?<![.?])$/, '.')}`;

function takes(issue: Issue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return KINDS[issue.expected] ?? issue.expected;
    case 'invalid_value':
      return issue.values.map(describe).join(' or ');
    case 'too_small':
      return `${issue.inclusive ? 'at least' : 'more than'} ${amount(issue.minimum, issue.origin)}`;
    case 'too_big':
      return `${issue.inclusive ? 'at most' : 'less than'} ${amount(issue.maximum, issue.origin)}`;
    case 'invalid_format':
      return issue.format === 'regex'
        ? `text that matches ${String(issue.pattern)}`
        : `text in the format ${issue.format}`;
    case 'not_multiple_of':
      return `a multiple of ${issue.divisor}`;
    case 'invalid_union': {
      const all = [...issue.errors.flat().map(takes), ...choices(issue).map(describe)];
      return [...new Set(all)].filter(Boolean).join(' or ') || undefined;
    }
    default:
      return undefined;
  }
}

function choices(issue: Issue): string[] {
  const values: unknown = Reflect.get(issue, issue.code === 'invalid_value' ? 'values' : 'options');
  return Array.isArray(values) ? values.filter((value) => typeof value === 'string') : [];
}

function amount(count: number | bigint, origin: string): string {
  const unit = UNITS[origin];
  return unit ? `${digits(count)} ${unit}${count === 1 ? '' : 's'}` : digits(count);
}

function kindOf(value: unknown): string {
  if (value === null) return 'nothing';
  if (typeof value === 'string') return value === '' ? 'empty text' : 'other text';
  return KINDS[Array.isArray(value) ? 'array' : typeof value] ?? typeof value;
}

const quote = (value: unknown): string =>
  typeof value === 'object' ? kindOf(value) : describe(value);
