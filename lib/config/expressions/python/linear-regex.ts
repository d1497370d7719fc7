// Patterns in RE2, whose time grows only in step with the text. It has no lookaround or backreference.
import { RE2JS } from 're2js';
import { spend } from '../shared/budget.js';

const WORD = '\\p{L}\\p{N}_';
const SPACE = '\\t-\\r\\p{Z}\\x{feff}';
const IN_SETS: Record<string, string> = {
  '\\d': '\\p{Nd}',
  '\\D': '\\P{Nd}',
  '\\w': WORD,
  '\\s': SPACE,
  '[': '\\[',
};
const OUTSIDE_SETS: Record<string, string> = {
  '\\d': '\\p{Nd}',
  '\\D': '\\P{Nd}',
  '\\w': `[${WORD}]`,
  '\\W': `[^${WORD}]`,
  '\\s': `[${SPACE}]`,
  '\\S': `[^${SPACE}]`,
  '\\Z': '\\z',
};
const TOKEN = /\\u[\da-fA-F]{4}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{,\d*\}|\$/gsu;
const MEMBER = /\\u[\da-fA-F]{4}|\\.|\[/gsu;

const spelt = (token: string): string =>
  token.startsWith('\\u') ? `\\x{${token.slice(2)}}` : token;

/** Throws for what RE2 lacks. */
function translate(pattern: string, end: string): RE2JS {
  const member = (token: string): string => {
    if (/^\\[WS]$/.test(token)) throw new SyntaxError('RE2 has this for ASCII only.');
    return IN_SETS[token] ?? spelt(token);
  };
  const source = pattern.replace(TOKEN, (token) => {
    if (token === '$') return end;
    if (token.startsWith('[')) return `[${token.slice(1).replace(MEMBER, member)}`;
    return token.startsWith('{,') ? `{0${token.slice(1)}` : (OUTSIDE_SETS[token] ?? spelt(token));
  });
  return RE2JS.compile(
    source.replace(/^\(\?([imsu]+)\)/, (flags) => flags.replace('u', '').replace('(?)', '')),
  );
}

/** The matches in a text, or `undefined` if RE2 would not find what Python does. */
export type Matches = Iterable<{ index: number; groups: readonly (string | undefined)[] }>;

export function linearFinder(pattern: string): (text: string) => Matches | undefined {
  const tokens: string[] = pattern.match(TOKEN) ?? [];
  const hasBoundary = tokens.includes('\\b') || tokens.includes('\\B');
  const isMultiline = /^\(\?[isu]*m/.test(pattern);
  const compiled = new Map<string, RE2JS | undefined>();

  return (text) => {
    if (hasBoundary && /(?![\0-\x7f])[\p{L}\p{N}]/u.test(text)) return undefined;
    // Python's `$` also stands before a last newline.
    const endsLine = !isMultiline && tokens.includes('$') && text.endsWith('\n');
    if (endsLine && text.indexOf('\n') < text.length - 1) return undefined;
    const end = isMultiline || endsLine ? '(?m:$)' : '\\z';
    try {
      if (!compiled.has(end)) compiled.set(end, undefined).set(end, translate(pattern, end));
    } catch {
      return undefined;
    }
    const regex = compiled.get(end);
    return regex && matchesOf(regex, text);
  };
}

function* matchesOf(regex: RE2JS, text: string): Matches {
  const matcher = regex.matcher(text);
  const length = regex.groupCount() + 1;
  while (matcher.find()) {
    spend(length);
    const groups = Array.from({ length }, (_, group) => matcher.group(group) ?? undefined);
    yield { index: matcher.start(), groups };
  }
}
