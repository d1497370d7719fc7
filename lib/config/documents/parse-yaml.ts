import { Composer, CST, Lexer, Parser, type ParsedNode, type YAMLError } from 'yaml';
import { digits } from '../../base/options.js';
import { MOST_DEPTH, MOST_TOKENS, TOO_DEEP } from './limits.js';

/** A mistake at a count of characters from the start of a file. */
export interface Flaw {
  readonly offset: number;
  readonly problem: string;
}

export const NO_BREAK = 'YAML needs plain spaces here, not no-break spaces.';
const TAB = 'Indent with spaces, not tabs.';
const NEEDS_QUOTES = "A value that holds ': ' needs quotes, and the keys of a map must line up.";

const TOO_LONG = `By here the file has more than ${digits(MOST_TOKENS)} keys, values and marks.`;
const UNCOUNTED: readonly unknown[] = ['space', 'newline', 'scalar', 'doc-mode'];

const CAUSES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: TAB,
  BLOCK_AS_IMPLICIT_KEY: NEEDS_QUOTES,
  MULTILINE_IMPLICIT_KEY: "A key needs ': ' after it, and the keys of a map must line up.",
  BAD_SCALAR_START: 'A value that starts with this character needs quotes.',
  BAD_DQ_ESCAPE: 'A backslash in double quotes starts an escape. Use single quotes.',
  BAD_INDENT: 'The indentation is wrong, or a bracket is not closed.',
};

/** The syntax tree of one YAML document, with every scalar as text, or else what is wrong. */
export function parseYaml(text: string, isSecret: boolean): ParsedNode | null | Flaw[] {
  // The library makes an `Error` of every mistake, and their stacks would take most of the time.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return parse(text, isSecret);
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function parse(text: string, isSecret: boolean): ParsedNode | null | Flaw[] {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (!UNCOUNTED.includes(CST.tokenType(lexeme)) && ++count > MOST_TOKENS) {
      return [{ offset: parser.offset, problem: TOO_LONG }];
    }
    for (const token of parser.next(lexeme)) tokens.push(token);
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MOST_DEPTH + 2) return [{ offset: parser.offset, problem: TOO_DEEP }];
  }
  tokens.push(...parser.end());

  const composer = new Composer({ schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false });
  const documents = [];
  for (const document of composer.compose(tokens, true, text.length)) {
    const { contents, errors, range } = document;
    if (errors.length > 0) return flawsOf(errors, text, isSecret);
    if (!contents || contents.range[0] === contents.range[1]) continue;
    if (documents.push(contents) > 1) {
      return [{ offset: range[0], problem: 'A second YAML document starts here. Keep to one.' }];
    }
  }
  return documents[0] ?? null;
}

/** One for each line, since the first error in a line brings on others. */
function flawsOf(errors: readonly YAMLError[], text: string, isSecret: boolean): Flaw[] {
  const flaws = new Map<number, Flaw>();
  for (const { code, message, pos } of errors.slice(0, 100)) {
    const tab = tabNear(text, pos);
    const offset = tab ?? pos[0];
    const start = text.lastIndexOf('\n', offset - 1) + 1;
    if (flaws.has(start)) continue;
    const [line = ''] = text.slice(start).split('\n', 1);
    // The parser's own words may quote the file.
    const general = isSecret ? 'Check the quotes, brackets and indentation.' : `${message}.`;
    const cause = tab === undefined ? (causeIn(line) ?? CAUSES[code] ?? general) : TAB;
    flaws.set(start, { offset, problem: `This is not valid YAML. ${cause}` });
  }
  const all = [...flaws.values()];
  const tabs = all.filter(({ problem }) => problem.endsWith(TAB));
  // The lines after a tab seem out of line too.
  return tabs.length > 0 && tabs[0] === all[0] ? tabs : all;
}

/** A line that is indented with a tab is read as more of the line above, which then gets the blame. */
function tabNear(text: string, [from, to]: readonly [number, number]): number | undefined {
  const start = text.lastIndexOf('\n', from - 1) + 1;
  const end = to + (/^.*\s*.?/.exec(text.slice(to))?.[0].length ?? 0);
  const found = /^( *)\t[ \t]*[^\s#]/m.exec(text.slice(start, end));
  return found ? start + found.index + (found[1]?.length ?? 0) : undefined;
}

function causeIn(line: string): string | undefined {
  if (line.startsWith('```')) return 'Remove the ``` lines that Markdown puts around code.';
  if (/(^ *|[:-])\u00a0/.test(line)) return NO_BREAK;
  if (/^[^{[]*[{[][^'"]*\$\{/.test(line)) return 'Within { } or [ ], a ${…} needs quotes.';
  return undefined;
}
