import type { JobRecord } from './record.js';

export const MESSAGE_ID = '__$$msg_id';
export const OPCODE = '__$$opcode';

/** Where in its broker a record's message is. A spread copies it, and no writer or expression sees it. */
export const ORIGIN = Symbol('origin');
export type Traced = JobRecord & { [ORIGIN]?: string };

export const isInternal = (key: string): boolean => key.startsWith('__$$');

/** Gives a record that replaces `original` its message id and opcode, unless it has its own. */
export function inheritInternal(replacement: JobRecord, original: Traced): JobRecord {
  let result = ORIGIN in original ? { ...replacement, [ORIGIN]: original[ORIGIN] } : replacement;
  for (const key of [MESSAGE_ID, OPCODE]) {
    if (key in original && !(key in result)) result = { ...result, [key]: original[key] };
  }
  return result;
}
