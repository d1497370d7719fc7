import { ExactNumber } from '../../base/exact-number.js';

/** A double holds any number of up to 15 digits whose exponent has at most two. */
const LONG_NUMBER = /(?<![\w."])\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})[\d.eE+-]*/g;
const INTEGER = /^-?\d+$/;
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

/** The same for all spellings of one magnitude. */
function normalForm(token: string): string {
  const [mantissa = '', exponent = 0] = token.replace(/^-/, '').split(/e/i);
  const digits = mantissa.replace('.', '');
  const first = digits.search(/[1-9]/);
  if (first < 0) return '0';
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  const point = mantissa.includes('.') ? mantissa.indexOf('.') : digits.length;
  return `${digits.slice(first, end)}e${point - first + Number(exponent)}`;
}

function isChanged(token: string): boolean {
  const number = Number(token);
  const printed = String(number);
  return (
    printed !== token && (!Number.isFinite(number) || normalForm(printed) !== normalForm(token))
  );
}

/** Whether `JSON.parse` may change a number. It does not tell strings from the rest. */
export const hasLongNumbers = (json: string): boolean =>
  json.match(LONG_NUMBER)?.some(isChanged) ?? false;

function bigintOf(digits: string): bigint {
  if (digits.length <= MOST_DIGITS) return BigInt(digits);
  throw new RangeError('an integer is over 10,000 characters long');
}

function parse(json: string, hasBigints: boolean): unknown {
  if (offsetPastNesting(json) !== undefined) {
    throw new RangeError(`it is nested over ${DEEPEST_NESTING} deep`);
  }
  const value: unknown = JSON.parse(json);
  const suspects = json.match(LONG_NUMBER);
  if (!suspects) return value;
  const isBigint = (token: string): boolean => hasBigints && INTEGER.test(token);
  const needsDigits = (token: string): boolean =>
    isBigint(token) ? !Number.isSafeInteger(Number(token)) : isChanged(token);
  if (!suspects.some(needsDigits)) return value;

  // A reviver sees only the rounded number, so the digits get past the parser as a marked string.
  const mark = crypto.getRandomValues(new Uint32Array(4)).join('-');
  let isInString = false;
  const marked = json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token !== '"') return !isInString && needsDigits(token) ? `"${mark}${token}"` : token;
    isInString = !isInString;
    return token;
  });
  if (marked.length === json.length) return value;
  return JSON.parse(marked, (_name, part: unknown) => {
    if (typeof part !== 'string' || !part.startsWith(mark)) return part;
    const digits = part.slice(mark.length);
    return isBigint(digits) ? bigintOf(digits) : new ExactNumber(digits);
  });
}

/**
 * Like `JSON.parse`, but an integer beyond 2^53 becomes a bigint, and any other number that a double
 * would change an `ExactNumber`. JSON that is past a limit gives a `RangeError`.
 */
export const parseJson = (json: string): unknown => parse(json, true);

/** Gives an `ExactNumber` for a long integer too, which still serves where a number did. */
export const parseJsonWithoutBigints = (json: string): unknown => parse(json, false);

/** Gives nothing for text that is no JSON, since the parser's own message would quote it. */
export function jsonIn(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
