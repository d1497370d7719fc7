// Parsing drops what some columns keep: spaces, the order of keys, a repeated key, the 0 of 1.50.
import { noteOf, withNote } from '../../base/note.js';
import { parseJson } from './parse-json.js';
import { toJson } from './to-json.js';

/** Has a new object or array remember the JSON that it was parsed from. */
export const parsedFrom = (value: object, text: string): object => withNote(value, { json: text });

/** For a JSON column: the text that `value` was parsed from if it still says the same, or else `json`. */
export function originalJson(value: unknown, json: string): string {
  const text = typeof value === 'object' && value !== null ? noteOf(value)?.json : undefined;
  return text !== undefined && (text === json || toJson(parseJson(text)) === json) ? text : json;
}
