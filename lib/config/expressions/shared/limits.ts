export const LONGEST_EXPRESSION = 20_000;
export const LONGEST_TEMPLATE = 200_000;
const DEEPEST_NESTING = 200;
const DEEPEST_VALUE = 500;
/** The longest text that may be built for one record. */
export const LONGEST_VALUE = 2 ** 26;

export function checkSource(text: string, longest: number): void {
  if (text.trim() === '') throw new SyntaxError('It is empty.');
  if (text.length > longest) {
    throw new RangeError(`It has ${text.length} characters, and the limit is ${longest}.`);
  }
}

export function checkDepth(depth: number): void {
  if (depth > DEEPEST_NESTING) {
    throw new RangeError(`It nests more than ${DEEPEST_NESTING} levels deep.`);
  }
}

export function checkValueDepth(depth: number): void {
  if (depth > DEEPEST_VALUE) {
    throw new RangeError(`A value would be nested more than ${DEEPEST_VALUE} levels deep.`);
  }
}

export function checkLength(length: number): void {
  if (length > LONGEST_VALUE) {
    throw new RangeError(`A value would be longer than the limit of ${LONGEST_VALUE}.`);
  }
}
