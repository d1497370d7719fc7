// What stores keep. A change here needs a new VERSION, and a way to read the old one.
import { parse, stringify } from 'devalue';
import { SluiceError } from '../../base/errors.js';
import type { Key } from '../../base/key.js';
import type { Stored } from './store.js';

const VERSION = '1:';

/** So that a key fits the index of every database. */
export const LONGEST_KEY = 600;
const LONGEST_STATE = 4_000_000;

/** A key or its state cannot be stored or read. */
export class StateError extends SluiceError {
  override name = 'StateError';
}

/** Keys that differ, such as 1 and '1', differ as text too. */
export function encodeKey(owner: string, key: Key): string {
  let text = typeof key === 'string' ? JSON.stringify(key) : String(key);
  if (typeof key === 'bigint') text += 'n';
  if (text.length <= LONGEST_KEY) return text;
  throw new StateError(`${owner}: a key with state may take ${LONGEST_KEY} characters as JSON.`);
}

export function encodeState(owner: string, state: unknown): Stored {
  if (state === undefined) return undefined;
  let text: string;
  try {
    text = stringify(state);
  } catch (cause) {
    const { message, path = '' } = cause as Error & { path?: string };
    throw new StateError(`${owner}: state.value${path} cannot be stored. ${message}.`, { cause });
  }
  if (text.length > LONGEST_STATE) {
    throw new StateError(`${owner}: a key's state may take 4 million characters as text.`);
  }
  // Half of a surrogate pair would not survive the way to a server.
  return VERSION + text.replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1));
}

export function decodeState(owner: string, stored: Stored): unknown {
  if (stored === undefined) return undefined;
  const place = `${owner}: the stored state`;
  if (!stored.startsWith(VERSION)) {
    throw new StateError(`${place} has a format that this release does not know.`);
  }
  try {
    return parse(stored.slice(VERSION.length));
  } catch (cause) {
    throw new StateError(`${place} is damaged.`, { cause });
  }
}
