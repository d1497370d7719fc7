import { DamagedStateError, decodeState, LONGEST_STATE, StateError } from '../stores/format.js';
import { Accumulator } from './accumulator.js';

/** A record that waits in an entry for its time to be over. */
export interface Kept<T> {
  readonly time: number;
  readonly value: T;
  /** What is stored of it. In memory it has none. */
  readonly text: string;
}

const VERSION = '1:';

export const keep = <T>(owner: string, value: T, time: number, isStored: boolean): Kept<T> => ({
  time,
  value,
  text: isStored ? Accumulator.textOf(owner, value) : '',
});

export const revive = <T>(owner: string, time: number, text: string): Kept<T> => ({
  time,
  value: decodeState(owner, text) as T,
  text,
});

/** Of a record in its entry's text. */
export const lengthOf = ({ text }: Kept<unknown>): number => (text ? text.length + 24 : 0);

export function checkLength(owner: string, length: number, cure: string): void {
  if (length <= LONGEST_STATE) return;
  throw new StateError(
    `${owner}: the records that one key keeps may take 4 million characters. ${cure}`,
  );
}

export const entryText = (parts: unknown[]): string => VERSION + JSON.stringify(parts);

/** `read` is given what `entryText` was, and throws if that is not its own. */
export function readEntry<R>(owner: string, text: string, read: (parts: never) => R): R {
  try {
    if (!text.startsWith(VERSION)) throw new RangeError('It is from a later release.');
    return read(JSON.parse(text.slice(VERSION.length)) as never);
  } catch (cause) {
    throw new DamagedStateError(`${owner}: the stored state is damaged, or from a later release.`, {
      cause,
    });
  }
}
