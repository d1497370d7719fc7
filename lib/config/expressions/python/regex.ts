import { messageOf } from '../../../base/errors.js';
import { spend } from '../shared/budget.js';
import { checkLength, checkSource, LONGEST_EXPRESSION } from '../shared/limits.js';
import { timed, withinTime } from '../shared/time-limit.js';
import type { linearFinder, Matches } from './linear-regex.js';

const WORD = '\\p{L}\\p{N}_';
const IN_WORD = `[${WORD}]`;
const BOUNDARY = `(?:(?<=${IN_WORD})(?!${IN_WORD})|(?<!${IN_WORD})(?=${IN_WORD}))`;

/** What Python spells differently, or applies to all of Unicode. */
const ANYWHERE: Record<string, string> = { '\\d': '\\p{Nd}', '\\D': '\\P{Nd}', '\\a': '\\x07' };
const OUTSIDE_SETS: Record<string, string> = {
  ...ANYWHERE,
  '\\w': IN_WORD,
  '\\W': `[^${WORD}]`,
  '\\b': BOUNDARY,
  '\\B': `(?!${BOUNDARY})`,
  '\\A': '(?<![^])',
  '\\Z': '(?![^])',
  '(?P<': '(?<',
  '{': '\\{',
  '}': '\\}',
  ']': '\\]',
};
const INSIDE_SETS: Record<string, string> = { ...ANYWHERE, '\\w': WORD, ']': '\\]' };

const TOKEN =
  /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|\(\?P=\w+\)|\{(?:\d+,?\d*|,\d*)\}|[.^${}\]]/gsu;

/** Python lets any punctuation be escaped, and JavaScript only what has a meaning. */
function translateEscape(token: string): string {
  if (!/^\\[^a-z\d]/iu.test(token)) return token;
  return `\\u{${(token.codePointAt(1) as number).toString(16)}}`;
}

function translateSet(set: string): string {
  const isNegated = set.startsWith('[^');
  const tokens: string[] = set.slice(isNegated ? 2 : 1, -1).match(/\\.|./gsu) ?? [];
  const members = tokens
    .filter((token) => token !== '\\W')
    .map((token) => INSIDE_SETS[token] ?? translateEscape(token))
    .join('')
    .replace(/^\^/, '\\^');
  if (!tokens.includes('\\W')) return `[${isNegated ? '^' : ''}${members}]`;
  return isNegated ? `(?:(?![${members}])${IN_WORD})` : `(?:[${members}]|[^${WORD}])`;
}

function translate(pattern: string): RegExp {
  const [prefix = '', flags = ''] = /^\(\?([imsu]+)\)/.exec(pattern) ?? [];
  const source = pattern.slice(prefix.length).replace(TOKEN, (token) => {
    if (token === '.') return flags.includes('s') ? '[^]' : '[^\\n]';
    if (token === '^') return flags.includes('m') ? '(?<![^\\n])' : '^';
    if (token === '$') return flags.includes('m') ? '(?![^\\n])' : '(?=\\n?$)';
    if (token.startsWith('[')) return translateSet(token);
    if (token.startsWith('(?P=')) return `\\k<${token.slice(4, -1)}>`;
    if (token.startsWith('{,')) return `{0${token.slice(1)}`;
    return OUTSIDE_SETS[token] ?? translateEscape(token);
  });
  try {
    return new RegExp(source, flags.includes('i') ? 'giu' : 'gu');
  } catch (cause) {
    const reason = messageOf(cause).split(': ').at(-1) ?? '';
    throw new SyntaxError(`The pattern is not valid: ${reason}.`, { cause });
  }
}

const CONTROLS: Record<string, string> = {
  n: '\n',
  r: '\r',
  t: '\t',
  f: '\f',
  v: '\v',
  '\\': '\\',
};

/** Python's replacement, as its pieces of text and the numbers of its groups. */
function piecesOf(replacement: string, regex: RegExp): (string | number)[] {
  const openings = regex.source.match(/\\.|\[(?:\\.|[^\]\\])*\]|\((?:\?<[^=!>]+>|(?!\?))/gs) ?? [];
  const groups = ['', ...openings.filter((token) => token.startsWith('('))];
  const tokens = replacement.matchAll(/\\(?:g<([^>]*)>|([1-9]\d?)|(.))|\\|[^\\]+/gs);
  return Array.from(tokens, ([token, name, digits, escaped]) => {
    const group = name ?? digits;
    if (group !== undefined) {
      const number = /^\d+$/.test(group) ? Number(group) : groups.indexOf(`(?<${group}>`);
      if (number >= 0 && number < groups.length) return number;
      throw new SyntaxError(`The replacement names the group ${group}, which the pattern lacks.`);
    }
    if (escaped === undefined || !/[a-z\d]/i.test(escaped) || escaped in CONTROLS) {
      return CONTROLS[escaped ?? ''] ?? token;
    }
    throw new SyntaxError(`The replacement has the unknown escape ${token}.`);
  });
}

/** The most steps that backtracking can take on a text of some length. */
function worstCaseOf(pattern: string): (length: number) => number {
  const bare = pattern
    .replace(/\\[1-9]|\(\?P=/g, '*')
    .replace(/\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?/gs, 'x');
  if (/\)[*+{]/.test(bare)) return () => Infinity;
  const count = (marks: RegExp): number => bare.match(marks)?.length ?? 0;
  const [loops, forks] = [count(/[*+{]/g), count(/(?<![*+}])\?|\|/g)];
  return (length) => (length + 1) ** (loops + 1) * 2 ** forks;
}

/** So few steps need no watching. */
const FEW_STEPS = 1e7;
/** RE2 is some fifty times slower on an easy pattern, so a longer text gets it only for a hard one. */
const LONG_TEXT = 200_000;
const TOO_SLOW =
  'The pattern takes too long on this text. Backreferences and lookaround make a pattern slow, ' +
  'most of all in a group that is repeated.';

let linear: typeof linearFinder | undefined;

/** Without this, a hard pattern is only stopped. */
export async function loadLinearRegex(): Promise<void> {
  linear = (await import('./linear-regex.js')).linearFinder;
}

function* matchesOf(regex: RegExp, text: string): Matches {
  for (const groups of text.matchAll(regex)) {
    spend(1);
    // V8 lets an empty match fall between the halves of a character.
    if ((text.codePointAt(groups.index - 1) ?? 0) <= 0xffff) yield { index: groups.index, groups };
  }
}

/** Python's `re.sub`, ready for many texts. */
export function substitution(pattern: string, replacement: string): (text: string) => string {
  checkSource(`(${pattern})`, LONGEST_EXPRESSION);
  const regex = translate(pattern);
  const pieces = piecesOf(replacement, regex);
  const worstCase = worstCaseOf(pattern);
  let patienceMs = 1000;
  let findLinearly: ReturnType<typeof linearFinder> | undefined;

  function replace(text: string, matches: Matches = matchesOf(regex, text)): string {
    let [result, end] = ['', 0];
    for (const { index, groups } of matches) {
      result += text.slice(end, index);
      for (const piece of pieces) {
        result += typeof piece === 'string' ? piece : (groups[piece] ?? '');
        checkLength(result.length);
      }
      end = index + (groups[0]?.length ?? 0);
    }
    return result + text.slice(end);
  }

  return (text) =>
    timed(() => {
      const steps = worstCase(text.length);
      if (steps <= FEW_STEPS) return replace(text);
      findLinearly ??= linear?.(pattern);
      const isForLinear = steps === Infinity || text.length <= LONG_TEXT;
      const matches = isForLinear ? findLinearly?.(text) : undefined;
      const ms = matches || text.length > LONG_TEXT ? 4000 : patienceMs;
      const result = withinTime(ms, () => replace(text, matches));
      if (result !== undefined) return result;
      // Or a batch of such records would hold the thread for minutes.
      patienceMs = Math.max(patienceMs / 2, 25);
      throw new RangeError(TOO_SLOW);
    });
}
