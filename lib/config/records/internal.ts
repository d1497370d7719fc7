import type { JobRecord } from './record.js';

export const MESSAGE_ID = '__$$msg_id';
const OPCODE = '__$$opcode';

export const isInternal = (key: string): boolean => key.startsWith('__$$');

/** Gives a record that replaces `original` its message id and opcode, unless it has its own. */
export function inheritInternal(replacement: JobRecord, original: JobRecord): JobRecord {
  let result = replacement;
  for (const key of [MESSAGE_ID, OPCODE]) {
    if (key in original && !(key in result)) result = { ...result, [key]: original[key] };
  }
  return result;
}
