import { MOST_STEPS, spend, spendOn, spendOnMatches } from '../shared/budget.js';
import { checkLength } from '../shared/limits.js';

const SURROGATE = /[\ud800-\udfff]/;

export function characters(text: string): string[] {
  spend(text.length);
  return Array.from(text);
}

/** Something to count and slice by code point. Most strings will do as they are. */
export const codePoints = (text: string): string | string[] =>
  SURROGATE.test(text) ? characters(text) : text;

export function sliceText(text: string, start: number, end?: number): string {
  const part = codePoints(text).slice(start, end);
  return typeof part === 'string' ? part : part.join('');
}

/** Python's `items[start:stop:step]`. */
export function slice<Item>(
  items: readonly Item[],
  { start, stop, step }: Record<'start' | 'stop' | 'step', number | null>,
): Item[] {
  spendOn(items);
  const stride = step ?? 1;
  if (stride === 0) throw new RangeError('The step of a slice cannot be 0.');
  const mirror = (index: number | null): number | undefined =>
    index === null ? undefined : -1 - index;
  const span =
    stride > 0
      ? items.slice(start ?? 0, stop ?? undefined)
      : items.toReversed().slice(mirror(start), mirror(stop));
  return span.filter((_, index) => index % stride === 0);
}

export function capitalize(text: string): string {
  const [first = ''] = text;
  return first.toUpperCase() + text.slice(first.length).toLowerCase();
}

export const words = (text: string, word = /\S+/g): string[] =>
  spendOnMatches(text, word).match(word) ?? [];

export const replaceEach = (text: string, pattern: RegExp, by: (match: string) => string): string =>
  spendOnMatches(text, pattern).replace(pattern, by);

/** Copying is far cheaper than going through the characters. */
export function checkCopy(length: number): void {
  checkLength(length);
  spend(Math.max(length, 0) / 256);
}

export function join(parts: readonly string[], separator: string): string {
  checkCopy(parts.reduce((sum, part) => sum + part.length + separator.length, 0));
  return parts.join(separator);
}

export function split(text: string, separator: string): string[] {
  if (separator === '') throw new RangeError('The delimiter is empty.');
  return spendOn(text.split(separator, MOST_STEPS + 1));
}
