import { FileError } from '../../locations/file-error.js';

/** What is wrong with a file, in words that lack only the place. */
export class Problem extends Error {}

export function demand(isSound: unknown, otherwise: string): asserts isSound {
  if (!isSound) throw new Problem(otherwise);
}

export const isWithin = (count: unknown, most: number): count is number =>
  Number.isInteger(count) && (count as number) >= 0 && (count as number) <= most;

/** Words an error for `place`. hyparquet's own say only where its decoder tripped. */
export function problemIn(place: string, cause: unknown): Error {
  if (cause instanceof FileError) return cause;
  const words = cause instanceof Problem ? cause.message : 'its data is damaged';
  return new Problem(`${place}: ${words}`, { cause });
}
