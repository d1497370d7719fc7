import { messageOf } from '../../../base/errors.js';
import { spend } from '../shared/budget.js';
import { checkLength, LONGEST_VALUE } from '../shared/limits.js';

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

/** Turns Python's replacement text into JavaScript's. */
function translateReplacement(replacement: string, regex: RegExp): string {
  const groups = new RegExp(`|${regex.source}`, 'u').exec('') as RegExpExecArray;
  return replacement.replace(
    /\$|\\(?:g<([^>]*)>|([1-9]\d?)|(.))/gs,
    (token, name?: string, digits?: string, escaped?: string) => {
      if (token === '$') return '$$';
      const group = name ?? digits;
      if (group === undefined) {
        const control = CONTROLS[escaped as string];
        if (control !== undefined || !/[a-z\d]/i.test(token))
          return control ?? token.replace('$', '$$$$');
        throw new SyntaxError(`The replacement has the unknown escape ${token}.`);
      }
      if (group === '0') return '$&';
      if (/^\d\d?$/.test(group) && Number(group) < groups.length)
        return `$${group.padStart(2, '0')}`;
      if (group in (groups.groups ?? Object.create(null))) return `$<${group}>`;
      throw new SyntaxError(`The replacement names the group ${group}, which the pattern lacks.`);
    },
  );
}

/** Python's `re.sub`, ready for many texts. */
export function substitution(pattern: string, replacement: string): (text: string) => string {
  const regex = translate(pattern);
  const template = translateReplacement(replacement, regex);
  const copies = template.split('$').length - 1;
  return (text) => {
    // At worst every character matches, and each group that is copied is the whole text.
    if ((text.length + 1) * (template.length + copies * text.length) > LONGEST_VALUE) {
      let length = text.length;
      for (const match of text.matchAll(regex)) {
        spend(1);
        const longest = Math.max(...match.map((group: string | undefined) => group?.length ?? 0));
        checkLength((length += template.length + copies * longest - match[0].length));
      }
    }
    return text.replace(regex, template);
  };
}
