// What stores keep. A change here needs a new VERSION, and a way to read the old one.
import { SluiceError } from '../../base/errors.js';
import { placeOf, type Key } from '../../base/key.js';
import { describe } from '../../base/options.js';
import type { Stored } from './backend.js';
import { hasOwnTypes, parseValue, valueText } from './value-text.js';

const VERSION = '1:';
/** Only a value that needs it has this one, so that an older release can read all others. */
const VERSION_WITH_OWN_TYPES = '2:';

/** So that a key fits the index of every database. */
export const LONGEST_KEY = 600;
export const LONGEST_STATE = 4_000_000;

/** A key or its state cannot be stored or read. */
export class StateError extends SluiceError {
  override name = 'StateError';
}

/** What a store holds is not ours, which is no record's fault. */
export class DamagedStateError extends StateError {}

/** Keys that differ, such as 1 and '1', differ as text too. */
export function encodeKey(owner: string, key: Key, reserved = 0): string {
  let text = typeof key === 'string' ? JSON.stringify(key) : String(key);
  if (typeof key === 'bigint') text += 'n';
  const most = LONGEST_KEY - reserved;
  if (text.length <= most) return text;
  throw new StateError(`${owner}: a key with state may take ${most} characters as JSON.`);
}

export function decodeKey(text: string): Key {
  if (/^["tfn]/.test(text)) return JSON.parse(text) as Key;
  if (text === 'undefined') return undefined;
  return text.endsWith('n') ? BigInt(text.slice(0, -1)) : Number(text);
}

/** Text that is too long keeps its start, and gets a hash of the whole. */
export function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  const hashes = ['a', 'b', 'c', 'd'].map((salt) => placeOf(salt + text, 2 ** 32).toString(36));
  return `${text.slice(0, most - 32).toWellFormed()}_${hashes.join('_')}`;
}

/** Twelve letters and digits that stand for a text. */
export const tagOf = (text: string): string =>
  ['a', 'b']
    .map((salt) =>
      placeOf(salt + text, 2 ** 30)
        .toString(36)
        .padStart(6, '0'),
    )
    .join('');

/** Any text as a key that fits. It cannot be decoded. */
export const shortKey = (text: string): string => shortened(JSON.stringify(text), LONGEST_KEY);

/** What tells a record from all others. 1 and '1' differ. */
export type RecordId = string | number | bigint;

/** A source's `id`. */
export type IdOption<T> = ((record: T) => RecordId) | null;

export function idText(owner: string, id: unknown): string {
  if (typeof id === 'string' && id !== '') return shortKey(id);
  if (typeof id === 'bigint' || Number.isFinite(id)) return String(id);
  throw new StateError(`${owner}: an id is text or a number, but got ${describe(id)}.`);
}

export const randomText = (): string =>
  [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join('-');

export function encodeState(owner: string, state: unknown): Stored {
  if (state === undefined) return undefined;
  // Sums and counts are common, and this is what devalue writes for them.
  if (Number.isFinite(state) && state !== 0) return `${VERSION}[${state as number}]`;
  let text: string;
  try {
    text = valueText(state);
  } catch (cause) {
    const { message, path = '' } = cause as Error & { path?: string };
    throw new StateError(`${owner}: state.value${path} cannot be stored. ${message}.`, { cause });
  }
  if (text.length > LONGEST_STATE) {
    throw new StateError(`${owner}: a key's state may take 4 million characters as text.`);
  }
  const version = hasOwnTypes(text) ? VERSION_WITH_OWN_TYPES : VERSION;
  // Half of a surrogate pair would not survive the way to a server.
  return version + text.replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1));
}

export function decodeState(owner: string, stored: Stored): unknown {
  if (stored === undefined) return undefined;
  const place = `${owner}: the stored state`;
  if (!stored.startsWith(VERSION) && !stored.startsWith(VERSION_WITH_OWN_TYPES)) {
    throw new DamagedStateError(`${place} has a format that this release does not know.`);
  }
  try {
    return parseValue(stored.slice(VERSION.length));
  } catch (cause) {
    throw new DamagedStateError(`${place} is damaged.`, { cause });
  }
}
