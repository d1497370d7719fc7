import { checkValueDepth } from './limits.js';

/** Going through an item is a step, and so is going through `CHARACTERS_IN_STEP` of text. */
export const MOST_STEPS = 5_000_000;
const CHARACTERS_IN_STEP = 16;

const SHORT_TEXT = 10_000;

const TOO_MUCH =
  'This record takes more than 5,000,000 steps. Look for a value that is repeated many times over.';

/** Evaluation never waits, so one count serves all. Outside of it there is no limit. */
let left = Infinity;

/**
 * Bounds the work that `evaluate` does for one value. A short expression can double a value at each
 * turn, so a limit on the length of each result is not enough.
 */
export const withBudget =
  <Value, Result>(evaluate: (value: Value) => Result) =>
  (value: Value): Result => {
    left = MOST_STEPS;
    try {
      return evaluate(value);
    } finally {
      left = Infinity;
    }
  };

export function spend(steps: number): void {
  if ((left -= steps) < 0) throw new RangeError(TOO_MUCH);
}

/** Pays for going once through a list or a text, and gives it back. */
export function spendOn<Value>(value: Value): Value {
  if (typeof value === 'string') spend(value.length / CHARACTERS_IN_STEP);
  else if (Array.isArray(value)) spend(value.length);
  return value;
}

/** Pays for each match of a global `pattern`, before they are all held at once. */
export function spendOnMatches(text: string, pattern: RegExp): string {
  if (text.length > SHORT_TEXT) {
    const finder = new RegExp(pattern);
    while (finder.test(text)) spend(1);
  }
  return spendOn(text);
}

/** The same at every depth, so that a part which is shared is paid for each time. */
export function spendOnWhole<Value>(value: Value, depth = 0): Value {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value))
    return spendOn(value);
  checkValueDepth(depth);
  const parts = Array.isArray(value) ? value : Object.values(value);
  spend(parts.length);
  for (const part of parts) spendOnWhole(part, depth + 1);
  return value;
}
