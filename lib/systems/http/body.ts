/// <reference lib="es2024.string" />
// A body is always what its Content-Type says.
import { SluiceError } from '../../base/errors.js';
import { describe, isObject } from '../../base/options.js';
import { recordsOf } from '../../io/connector/sink.js';
import {
  charsetOf,
  formatOf,
  mediaTypeOf,
  TYPE_OF_FORMAT,
  type BodyFormat,
} from '../../io/http/content-type.js';
import type { Outgoing } from '../../io/http/send.js';
import { toJson } from '../../io/json/to-json.js';

export type Entries = readonly (readonly [name: string, value: unknown])[];

/** A value in a form, a query or a header, spelt as in JSON but without quotes. */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  const json = toJson(value);
  return json.startsWith('"') ? (JSON.parse(json) as string) : json;
}

/** Sending would change half of a pair to U+FFFD. */
function wellFormed(text: string, what: string): string {
  if (text.isWellFormed()) return text;
  throw new SluiceError(`${what} has half of a surrogate pair, which UTF-8 cannot hold.`);
}

/** A query or form. A null is left out, and each element of an array repeats the name. */
export function formOf(entries: Entries, spell = textOf): URLSearchParams {
  const form = new URLSearchParams();
  for (const [name, value] of entries) {
    for (const each of [value].flat()) {
      if (each != null) form.append(name, wellFormed(spell(each), `The field ${describe(name)}`));
    }
  }
  return form;
}

/** The format of a value under this label, or `undefined` if none of ours is what it says. */
export function formatUnder(label: string): BodyFormat | undefined {
  const isVague = ['text/plain', 'application/octet-stream'].includes(mediaTypeOf(label));
  return isVague ? 'json' : formatOf(label);
}

/** Writes a value as its label says, and labels one that has none. */
export function encoded(value: unknown, headers: Headers, given?: BodyFormat): Outgoing['body'] {
  const label = headers.get('content-type') ?? TYPE_OF_FORMAT[given ?? 'json'];
  headers.set('content-type', label);
  const named = formatUnder(label);
  // Some bulk endpoints want JSON Lines labelled as JSON.
  const format = named === 'form' ? named : (given ?? named);
  if (format === 'form' && isObject(value)) {
    return asItIs(formOf(Object.entries(value)), headers);
  }
  if (format === 'form') throw mismatch('A form holds one object, so put unbatch() first.', label);
  if (!format) throw mismatch('Have `body` give it as text or bytes.', label);
  const lines = format === 'json-lines' ? recordsOf(value) : undefined;
  const json = lines?.map((record) => `${toJson(record)}\n`).join('') ?? toJson(value);
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return asItIs(isUtf8(label) ? json : json.replace(/[\x80-\uffff]/g, escape), headers);
}

/** A body that its sender has made. Text is put into the label's charset. */
export function asItIs(
  body: string | Uint8Array | URLSearchParams,
  headers: Headers,
): Outgoing['body'] {
  if (typeof body === 'string') wellFormed(body, 'The body');
  const label = headers.get('content-type');
  if (label === null || body instanceof Uint8Array) return body;
  const isForm = body instanceof URLSearchParams;
  if (isForm && formatOf(label) !== 'form') throw mismatch('It is a form.', label);
  if (isUtf8(label)) return body;
  const text = isForm ? decodeURIComponent(String(body)) : body;
  const charset = charsetOf(label);
  if (!/[\x80-\uffff]/.test(text) && !/^u(tf|cs)/.test(charset)) return body;
  if (/^(iso-8859-1|latin-?1)$/.test(charset) && !/[\u0100-\uffff]/.test(text)) {
    const inLatin1 = (pair: string) => `%${decodeURIComponent(pair).charCodeAt(0).toString(16)}`;
    return isForm ? String(body).replace(/%C[23]%../g, inLatin1) : Buffer.from(body, 'latin1');
  }
  throw mismatch('Its text cannot be written in that charset, so use UTF-8.', label);
}

const isUtf8 = (label: string): boolean => /^utf-?8$/.test(charsetOf(label));

const mismatch = (cure: string, label: string): SluiceError =>
  new SluiceError(`The body is not what its content-type says, ${label}. ${cure}`);
