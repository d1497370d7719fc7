import { SluiceError } from '../../../../base/errors.js';
import { describe } from '../../../../base/options.js';
import { textOf } from '../../../../io/codecs/csv/cells.js';

export type Entries = readonly (readonly [name: string, value: unknown])[];

const isAbsent = (value: unknown): boolean => value === null || value === undefined;

/** Booleans are spelt as in Python, since that is what servers have had from DataYoga. */
function spelt(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return textOf(value);
}

/** A query or form. A null is left out, and each element of an array repeats the name. */
export function formOf(entries: Entries): URLSearchParams {
  const form = new URLSearchParams();
  for (const [name, value] of entries) {
    for (const each of [value].flat()) if (!isAbsent(each)) form.append(name, spelt(each));
  }
  return form;
}

export function headersOf(entries: Entries): Record<string, string> {
  const present = entries.filter(([, value]) => !isAbsent(value));
  return Object.fromEntries(present.map(([name, value]) => [name, textOf(value)]));
}

/** A path made from a record. It cannot start a query, or leave the path that it is put under. */
export function pathOf(value: unknown): string {
  if (!['string', 'number', 'bigint'].includes(typeof value)) {
    throw new SluiceError(`The endpoint must be text, but is ${describe(value)}.`);
  }
  const path = String(value);
  if (/(^|\/)\.\.?(\/|$)/.test(path)) {
    throw new SluiceError(`The endpoint ${describe(path)} has a '.' or '..' segment.`);
  }
  return encodeURI(path).replace(/[?#]/g, encodeURIComponent);
}
