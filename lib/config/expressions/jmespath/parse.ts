import { compile as parseTree } from '@jmespath-community/jmespath';
import { messageOf } from '../../../base/errors.js';
import { parseJson } from '../../../io/json/parse-json.js';
import { checkDepth } from '../shared/limits.js';

export type Node = ReturnType<typeof parseTree>;

const QUOTED_OR_BRACKET = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|["'`()[\]{}]/gs;

/**
 * The library reads literals unlike Python's, so each gets past it as a string of its own source,
 * for `readLiteral`.
 */
export function parse(expression: string): Node {
  let depth = 0;
  const guarded = expression.replace(QUOTED_OR_BRACKET, (token) => {
    if ('([{'.includes(token)) checkDepth(++depth);
    else if (')]}'.includes(token)) depth--;
    else if (token.length === 1) throw new SyntaxError(`A ${token} is never closed.`);
    else if (!token.startsWith('"'))
      return `\`${JSON.stringify(token).replaceAll('`', '\\u0060')}\``;
    return token;
  });
  try {
    return parseTree(guarded);
  } catch (cause) {
    throw new SyntaxError(explain(messageOf(cause)), { cause });
  }
}

function explain(message: string): string {
  if (message.includes('EOF')) return 'It ends too soon.';
  if (message.includes('Number')) return `${message}. A number needs backticks, as in \`5\`.`;
  if (message.includes('$') || message.includes('Root') || message.includes('unknown character')) {
    return `${message}. A name with such characters needs double quotes.`;
  }
  return `${message}.`;
}

/** Between backticks, what is not JSON is a string. */
export function readLiteral(source: string): unknown {
  const mark = source.charAt(0);
  const text = source.slice(1, -1).replaceAll(`\\${mark}`, mark);
  if (mark === "'") return text;
  try {
    return parseJson(text);
  } catch {
    return JSON.parse(`"${text.trimStart()}"`);
  }
}
