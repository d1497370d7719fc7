import { randomUUID } from 'node:crypto';

const LONG_INTEGER = /(?<![\d."])\d{16}/;
// Not whole strings: one with millions of escapes would overflow the matcher's stack.
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/** The time to read or write a bigint grows faster than its length. */
const MOST_DIGITS = 10_000;

/** `JSON.parse` takes any depth, but whatever walks the value later would overflow the stack. */
export const DEEPEST_NESTING = 256;

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Array.from(
  '"\\[]{}',
  (mark) => mark.charCodeAt(0),
);

/** Searching is far faster than a walk, and nearly all text has too few brackets to need one. */
function hasManyBrackets(json: string): boolean {
  let count = 0;
  for (const bracket of '[{') {
    for (let at = json.indexOf(bracket); at >= 0; at = json.indexOf(bracket, at + 1)) {
      if (++count > DEEPEST_NESTING) return true;
    }
  }
  return false;
}

/** Where `json` first nests too deep, if it does. */
export function offsetPastNesting(json: string): number | undefined {
  if (json.length <= DEEPEST_NESTING || !hasManyBrackets(json)) return undefined;
  let depth = 0;
  let isInString = false;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) isInString = !isInString;
    else if (isInString) at += code === BACKSLASH ? 1 : 0;
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) depth--;
    else if ((code === OPEN_ARRAY || code === OPEN_OBJECT) && ++depth > DEEPEST_NESTING) return at;
  }
  return undefined;
}

function isTooLarge(token: string): boolean {
  if (!/^-?\d+$/.test(token)) return false;
  if (token.length > MOST_DIGITS) throw new RangeError('an integer is over 10,000 characters long');
  return !Number.isSafeInteger(Number(token));
}

/**
 * Like `JSON.parse`, but an integer that a number would round becomes a bigint. JSON that
 * is past a limit gives a `RangeError`.
 */
export function parseJson(json: string): unknown {
  if (offsetPastNesting(json) !== undefined) {
    throw new RangeError(`it is nested over ${DEEPEST_NESTING} deep`);
  }
  const value: unknown = JSON.parse(json);
  if (!LONG_INTEGER.test(json)) return value;

  // A reviver sees only the rounded number, so the digits get past the parser as a marked string.
  const mark = randomUUID();
  let isInString = false;
  const marked = json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && isTooLarge(token) ? `"${mark}${token}"` : token;
  });
  if (marked.length === json.length) return value;
  return JSON.parse(marked, (_name, part: unknown) =>
    typeof part === 'string' && part.startsWith(mark) ? BigInt(part.slice(mark.length)) : part,
  );
}
