import { SluiceError } from '../../../../base/errors.js';
import { describe } from '../../../../base/options.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isRecord } from '../../../../config/records/values.js';
import { parseJson } from '../../../../io/json/parse-json.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function asRecord(value: unknown): JobRecord {
  if (isRecord(value)) return value;
  throw new SluiceError(`a record must be a JSON object, but got ${describe(value)}.`);
}

/** The record in a message's body. */
export const recordIn = (body: Uint8Array): JobRecord => asRecord(parseJson(utf8.decode(body)));

/** A body as a dead letter keeps it, with no byte lost. */
export function readable(body: Uint8Array): { text: string } | { base64: string } {
  try {
    return { text: utf8.decode(body) };
  } catch {
    return { base64: Buffer.from(body).toString('base64') };
  }
}
