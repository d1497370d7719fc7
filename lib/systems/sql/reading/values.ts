import { parsedFrom } from '../../../io/json/json-text.js';

/** An integer that was read: a number, or a bigint where a number would round it. */
export const wholeNumber = (read: string | bigint): number | bigint =>
  Number.isSafeInteger(Number(read)) ? Number(read) : BigInt(read);

/** From `2024-03-04 09:30:00`, with any fraction. */
export const isoTime = (text: string): string => text.replace(' ', 'T');

/** Ends an instant in UTC, in a `Date`'s spelling and in a job's record. */
export const UTC = { client: 'Z', plain: '+00:00' } as const;

/** A last zero after the point counts in a column of JSON, and parsing drops it. */
const LAST_ZERO = /\.\d*0[,\]}\s]/;

/** Has parsed JSON remember its text, if that may say more. Some columns keep all of the text. */
export function withText(value: unknown, text: string, keepsText: boolean): unknown {
  const isObject = typeof value === 'object' && value !== null;
  return isObject && (keepsText || LAST_ZERO.test(text)) ? parsedFrom(value, text) : value;
}

/** Whether the JSON `text` gave a value that looks like JSON text, or like SQL's null or boolean. */
export const needsMark = (value: unknown, text: string): boolean =>
  value === null ||
  typeof value === 'boolean' ||
  (typeof value === 'string' && value !== text && text.trimStart()[0] === '"');
