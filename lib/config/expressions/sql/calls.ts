// SQLite cannot be interrupted from its own thread, so a call that would take long fails before it begins.
import { LONGEST_VALUE } from '../shared/limits.js';
import { compared, ordering } from './comparisons.js';
import { commonKind, failure, listOf, termOf, type Term } from './term.js';

const setOf = (words: string): Set<string> => new Set(words.trim().split(/\s+/));

const GIVES_NUMBER = setOf(`
  abs glob instr length like octet_length random round sign unicode julianday unixepoch
  acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10 pi
  power radians sin sinh sqrt tan tanh json_array_length json_error_position json_valid
`);
const GIVES_TEXT = setOf(`
  char concat concat_ws format hex lower ltrim printf quote replace rtrim soundex substr substring
  trim typeof upper date datetime strftime time timediff
`);
/** Their time is the product of the lengths of their first two arguments. */
const SEARCHES = setOf('glob instr like ltrim replace rtrim trim json_patch');
const MOST_PAIRS = 1e9;
const SHORT_LITERAL = 100;
/** Replacements that can make text no longer than this many times need no check. */
const FREE_GROWTH = 256;

const TOO_LONG = failure(`A value would be longer than the limit of ${LONGEST_VALUE}.`);
const TOO_SLOW = failure('The texts are too long to search one for the other.');

const size = ({ sql }: Term): string => `octet_length(${sql})`;
const unless = (test: string, fail: string, sql: string): string =>
  `case when ${test} then ${fail} else ${sql} end`;
const isShort = ({ text }: Term): boolean => text !== undefined && text.length <= SHORT_LITERAL;

export const searching = (text: Term, part: Term, sql: string): string =>
  isShort(text) || isShort(part)
    ? sql
    : unless(`${size(text)} * ${size(part)} > ${MOST_PAIRS}`, TOO_SLOW, sql);

/** A width or precision makes as many characters as it says. */
function formatting([format, ...values]: readonly Term[], sql: string): string {
  if (!format) return sql;
  const hasWide = `(${format.sql}) glob '*%*${'[0-9]'.repeat(8)}*'`;
  const { text } = format;
  if (text !== undefined && !/%[^a-z%]*(\*|\d{8})/i.test(text)) return sql;
  const areWide = values.map((value) => `abs(cast(${value.sql} as real)) > ${LONGEST_VALUE}`);
  const takesWide = `instr(${format.sql}, '*') and (${areWide.join(' or ') || '0'})`;
  return unless(`${hasWide} or ${takesWide}`, TOO_LONG, sql);
}

function replacing(call: Term, [text, old, by]: readonly [Term, Term, Term]): Term {
  const factor = by.text === undefined ? Infinity : by.text.length / (old.text?.length || 1);
  const growth = (text.growth ?? 1) * Math.max(factor, 1);
  if (growth <= FREE_GROWTH) return { ...call, growth };
  const removed = `${size(text)} - octet_length(replace(${text.sql}, ${old.sql}, ''))`;
  const test = `(${removed}) / ${size(old)} * ${size(by)} > ${LONGEST_VALUE}`;
  return { ...call, sql: unless(test, TOO_LONG, call.sql), growth: 1 };
}

export function called(name: string, terms: readonly Term[], names: readonly string[]): Term {
  const [first, second] = terms as [Term, Term | undefined];
  const kind = GIVES_NUMBER.has(name) ? 'number' : GIVES_TEXT.has(name) ? 'text' : 'any';
  let call = termOf(`${name}(${listOf(terms)})`, kind, terms);
  switch (name) {
    case 'coalesce':
    case 'ifnull':
      return { ...call, kind: commonKind(terms), needs: [] };
    case 'iif':
      return { ...call, kind: commonKind(terms.slice(1)), needs: [] };
    case 'nullif': {
      if (first.kind === 'number' && second?.kind === 'number') return { ...call, kind: 'number' };
      const test = compared(first, '=', second as Term, names);
      return { ...call, kind: first.kind, sql: unless(test, 'null', first.sql) };
    }
    case 'min':
    case 'max': {
      const build = (...all: string[]): string => `${name}(${all.join(', ')})`;
      // The text itself, which may have more digits than its number.
      const chosen = (...all: string[]): string => {
        const arms = terms.map((term, at) => `when ${all[at]} then ${term.sql}`);
        return `case ${build(...all)} ${arms.join(' ')} end`;
      };
      const sql = ordering(terms, build, names, chosen);
      const hasNumber = terms.some((term) => term.kind === 'number');
      return { ...call, sql, kind: hasNumber ? 'number' : commonKind(terms) };
    }
    case 'zeroblob':
    case 'randomblob':
      return { ...call, sql: unless(`(${first.sql}) + 0 > ${LONGEST_VALUE}`, TOO_LONG, call.sql) };
    case 'printf':
    case 'format':
      return { ...call, sql: formatting(terms, call.sql) };
    case 'replace':
      call = replacing(call, terms as [Term, Term, Term]);
  }
  return second && SEARCHES.has(name) ? { ...call, sql: searching(first, second, call.sql) } : call;
}
