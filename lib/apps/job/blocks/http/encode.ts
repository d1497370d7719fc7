import { SluiceError } from '../../../../base/errors.js';
import { isNumber, kindOf } from '../../../../config/records/values.js';
import { formOf, textOf, type Entries } from '../../../../systems/http/body.js';

const isAbsent = (value: unknown): boolean => value === null || value === undefined;

/** Booleans are spelt as in Python, since that is what servers have had from DataYoga. */
function spelt(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return textOf(value);
}

export const fieldsAsForm = (entries: Entries): URLSearchParams => formOf(entries, spelt);

export function headersOf(entries: Entries): Record<string, string> {
  const present = entries.filter(([, value]) => !isAbsent(value));
  return Object.fromEntries(present.map(([name, value]) => [name, textOf(value)]));
}

/**
 * A path made from a record. It cannot start a query, or leave the path that it is put under.
 * Only an expression that spells out slashes may end it with one.
 */
export function pathOf(value: unknown, hasOwnSlashes: boolean): string {
  if (typeof value !== 'string' && (!isNumber(value) || Number.isNaN(value))) {
    throw new SluiceError(`The endpoint must be text, but is ${kindOf(value)}.`);
  }
  const path = String(value).replace(/^\/+/, '');
  const segments = (hasOwnSlashes ? path.replace(/\/$/, '') : path).split('/');
  if (segments.some((segment) => /^\.{0,2}$/.test(segment.trim()))) {
    throw new SluiceError("A part of the endpoint is blank, '.' or '..'.");
  }
  // No demand has seen the values that an earlier step joined.
  const gap = hasOwnSlashes ? undefined : /(?<=\/)(None|null|undefined)(?=\/|$)/.exec(path)?.[0];
  if (gap) throw new SluiceError(`A part of the endpoint is '${gap}', as a missing value leaves.`);
  return encodeURI(path).replace(/[?#;]/g, encodeURIComponent);
}
