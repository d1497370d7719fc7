import { suggest } from '../../documents/suggest.js';
import { checkDepth } from '../shared/limits.js';

const setOf = (words: string): Set<string> => new Set(words.trim().split(/\s+/));

/** SQLite's own scalar functions. libsql has more, and some of those read and write files. */
const FUNCTIONS = setOf(`
  abs char coalesce concat concat_ws format glob hex ifnull iif instr length like lower ltrim max
  min nullif octet_length printf quote random randomblob replace round rtrim sign soundex substr
  substring trim typeof unhex unicode upper zeroblob
  date datetime julianday strftime time timediff unixepoch
  acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10 pi
  power radians sin sinh sqrt tan tanh
  json json_array json_array_length json_error_position json_extract json_insert json_object
  json_patch json_quote json_remove json_replace json_set json_type json_valid
`);
const CONSTANTS = setOf('null true false current_date current_time current_timestamp');
const BEFORE_OPERAND = setOf('and or is in like glob escape between when then else');
const AFTER_OPERAND = setOf('not end isnull notnull');

const TOKEN = new RegExp(
  [
    /(?<gap>\s+|--.*|\/\*[^]*?\*\/)/,
    /(?<literal>x?'(?:''|[^'])*'|(?:0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?![\w$]))/,
    /(?<quoted>"(?:""|[^"])*"|`(?:``|[^`])*`|\[[^\]]*\])/,
    // SQLite would take a pasted curly quote, dash or odd space as part of a name, which is null.
    /(?<word>(?![\d$])[\p{L}\p{M}\p{N}\p{Sc}\p{So}_]+)/u,
    /(?<symbol>->>?|\|\||<[<=>]|>[>=]|[=!]=|[-+*/%&|~<>=(),])/,
    /(?<stray>[^])/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'giu',
);

interface Token {
  readonly kind: string;
  readonly text: string;
  readonly lower: string;
}

function tokenize(expression: string): Token[] {
  if (expression.includes('\0')) throw new SyntaxError('It holds a NUL. Write char(0).');
  const tokens = Array.from(expression.matchAll(TOKEN), ({ 0: text, groups = {} }) => {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined) as string;
    if (kind === 'stray') throw new SyntaxError(explainStray(text));
    return { kind, text, lower: text.toLowerCase() };
  });
  return tokens.filter(({ kind }) => kind !== 'gap');
}

function explainStray(character: string): string {
  if (character === '.') return 'Quote a nested field as a whole, as in `a.b`.';
  if (`'"\`[`.includes(character)) return `A ${character} is never closed.`;
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
  const shown = character > '~' ? `${character} (U+${code})` : character;
  return `Unexpected ${shown}. A name with such characters needs backticks.`;
}

function unquote(text: string): string {
  const mark = text.charAt(0);
  return mark === '[' ? text.slice(1, -1) : text.slice(1, -1).replaceAll(mark + mark, mark);
}

/**
 * Puts `column1`, `column2` and so on in the place of the fields that an expression names. Only
 * the words of a scalar expression pass, so what comes out can name no table and start no query.
 * A word is a field wherever a value is due, which lets `end` or `order` go without quotes.
 */
export function translate(expression: string): { words: string[]; fields: string[] } {
  const tokens = tokenize(expression);
  const fields: string[] = [];
  let due: 'value' | 'operator' | 'type' | 'collation' = 'value';
  let depth = 0;

  function column(field: string): string {
    if (!fields.includes(field)) fields.push(field);
    due = 'operator';
    return `column${fields.indexOf(field) + 1}`;
  }

  function valueWord({ text, lower }: Token, before = '', after = ''): string {
    if (lower === 'select') throw new SyntaxError('It cannot hold a query.');
    const isKeyword =
      ['not', 'case', 'distinct'].includes(lower) ||
      ['case when', 'distinct from'].includes(`${before} ${lower}`);
    if (isKeyword) return text;
    if (after === '(') {
      if (lower === 'cast' || FUNCTIONS.has(lower)) return text;
      throw new SyntaxError(`There is no function ${text}(). ${suggest(text, [...FUNCTIONS])}`);
    }
    due = 'operator';
    return CONSTANTS.has(lower) ? text : column(text);
  }

  function operatorWord({ text, lower }: Token, after = ''): string {
    if (lower === 'in' && after !== '(') throw new SyntaxError('IN takes a list in parentheses.');
    if (lower === 'as') due = 'type';
    else if (lower === 'collate') due = 'collation';
    else if (BEFORE_OPERAND.has(lower)) due = 'value';
    else if (!AFTER_OPERAND.has(lower)) throw new SyntaxError(`Unexpected ${text}.`);
    return text;
  }

  const parts = tokens.map((token, index) => {
    const { kind, text } = token;
    const after = tokens[index + 1]?.lower;
    if (kind === 'quoted') return column(unquote(text));
    if (kind === 'word') {
      if (due === 'value') return valueWord(token, tokens[index - 1]?.lower, after);
      if (due === 'operator') return operatorWord(token, after);
      if (due === 'collation') due = 'operator';
      // Quoted, the name of a type or collation cannot be a keyword.
      return `"${text}"`;
    }
    if (text === '(') checkDepth(++depth);
    if (text === ')' && --depth < 0) throw new SyntaxError('A ) closes nothing.');
    due = kind === 'literal' || text === ')' ? 'operator' : 'value';
    return text;
  });
  if (depth > 0) throw new SyntaxError('A ( is never closed.');
  return { words: parts, fields };
}
