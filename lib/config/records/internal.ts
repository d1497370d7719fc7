import type { JobRecord } from './record.js';

export const MESSAGE_ID = '__$$msg_id';
export const OPCODE = '__$$opcode';

/** Which message a record is from. A spread copies it, a worker gets it, and no writer or expression sees it. */
export const ORIGIN = Symbol.for('rx-sluice.origin');

export interface Origin {
  /** In its broker. No other message has it, and a redelivery has. */
  readonly place: string;
  /** Tells the message's deliveries to this process apart. */
  readonly delivery: number;
}

export type Traced = JobRecord & { [ORIGIN]?: Origin };

export const isInternal = (key: string): boolean => key.startsWith('__$$');

/** Gives a record that replaces `original` its message id and opcode, unless it has its own. */
export function inheritInternal(replacement: JobRecord, original: Traced): JobRecord {
  let result = ORIGIN in original ? { ...replacement, [ORIGIN]: original[ORIGIN] } : replacement;
  for (const key of [MESSAGE_ID, OPCODE]) {
    if (key in original && !(key in result)) result = { ...result, [key]: original[key] };
  }
  return result;
}
