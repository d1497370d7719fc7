import type { IncomingHttpHeaders } from 'node:http';
import { messageOf, SluiceError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { formatOf } from '../../io/http/content-type.js';
import { jsonOf, textOf } from '../../io/http/read-body.js';
import { Refusal } from '../../io/http/reply.js';
import { parseJson } from '../../io/json/parse-json.js';
import { isPromiseLike } from '../../kernel/flow/reader.js';
import type { ReceiveHttpOptions } from './options.js';

/** An error costs far more memory and time than the two bytes that may cause it. */
const MOST_REJECTS = 10_000;

/** What a body holds: records, and values for `onError`. */
export interface Contents<T> {
  readonly records: readonly T[];
  readonly rejects: readonly { readonly value: unknown; readonly error: unknown }[];
}

/** Verifies, parses and decodes a body. Throws a `Refusal` if none of it is to be taken. */
export async function contentsOf<T>(
  body: Buffer,
  headers: IncomingHttpHeaders,
  { verify, decode = asObject, onError }: ReceiveHttpOptions<T>,
  checkId: (record: T) => void,
): Promise<Contents<T>> {
  if (verify && !(await holds(() => verify(body, headers)))) {
    throw new Refusal(401, 'The signature is missing or wrong.');
  }
  const records: T[] = [];
  const rejects = [];
  for (const value of valuesOf(textOf(body, { headers }), headers['content-type'] ?? '')) {
    try {
      const made = decode(value, headers);
      const record = isPromiseLike(made) ? await made : made;
      checkId(record);
      records.push(record);
    } catch (error) {
      rejects.push({ value, error });
      if (onError !== undefined && rejects.length <= MOST_REJECTS) continue;
      const reason = messageOf(error).slice(0, 1000);
      const others = onError === undefined ? '' : `, after ${MOST_REJECTS} other bad ones`;
      throw new Refusal(422, `Record ${records.length + rejects.length}${others}: ${reason}`);
    }
  }
  return { records, rejects };
}

async function holds(check: () => unknown): Promise<boolean> {
  try {
    return (await check()) === true;
  } catch {
    return false;
  }
}

function asObject(value: unknown): never {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as never;
  throw new SluiceError(`A record must be a JSON object, but got ${describe(value)}.`);
}

function valuesOf(text: string, contentType: string): unknown[] {
  if (formatOf(contentType) !== 'json-lines' && !hasValueOnFirstLine(text)) {
    const value = jsonOf(text);
    return Array.isArray(value) ? value : [value];
  }
  const values = [];
  for (let start = 0, line = 1; start < text.length; line++) {
    const end = text.indexOf('\n', start) + 1 || text.length;
    const json = text.slice(start, end).trimEnd();
    if (json !== '') values.push(jsonOf(json, line));
    start = end;
  }
  return values;
}

/** A whole value on the first line with more below cannot be JSON, so it is JSON Lines. */
function hasValueOnFirstLine(text: string): boolean {
  const trimmed = text.trim();
  const end = trimmed.indexOf('\n');
  if (end < 0) return false;
  try {
    parseJson(trimmed.slice(0, end));
    return true;
  } catch {
    return false;
  }
}
