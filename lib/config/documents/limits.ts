import { digits } from '../../base/options.js';

/** Of a job file, a connections file, or a file that `${file:…}` reads. */
export const MOST_BYTES = 1_000_000;

/** Of lists and maps, and of substitutions that lead to others. */
export const MOST_DEPTH = 64;

/** In one file, once its aliases, merge keys and references are written out. */
export const MOST_VALUES = 100_000;
export const MOST_CHARACTERS = 10_000_000;

/** Scalars, brackets and other marks in one file. The parser takes time and memory for each. */
export const MOST_TOKENS = 300_000;

export const TOO_DEEP = `This is nested more than ${MOST_DEPTH} deep.`;
export const TOO_MUCH =
  `With its aliases and substitutions written out, the file has more than ` +
  `${digits(MOST_VALUES)} values or ${digits(MOST_CHARACTERS)} characters.`;
