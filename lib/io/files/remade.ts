// A reader's `decode` runs after the bookmark, so a schema may be mended between two runs.
import { isPromiseLike } from '../../kernel/flow/reader.js';
import { placesOf, refusalOf, type BadRow, type RowPlace } from '../codecs/codec.js';
import { jsonOrDescription } from '../connector/dead-letter.js';
import type { FileErrorOptions } from '../locations/file-error.js';
import type { Placed } from './bookmark.js';

/** Gives a row's record, or `LEFT_OUT`, or a promise of either. If it fails, the row is bad. */
export type Remake = (row: never) => unknown;

export const LEFT_OUT = Symbol('left out');

export type RejectRow = (
  row: BadRow,
  problem: string,
  options?: FileErrorOptions & { readonly file?: string },
) => Promise<void>;

/** An array that a codec gave, and how many records it had given before. */
interface Run {
  readonly all: readonly unknown[];
  readonly before: number;
}

/** `rows` are the last of a run. */
export async function* remade(
  { records: rows, positionAt }: Placed<unknown>,
  { all, before }: Run,
  remake: Remake,
  reject: RejectRow,
): AsyncGenerator<Placed<unknown>> {
  let records: unknown[] = [];
  /** For each count of those, how many of the rows it covers. */
  let covered = [0];
  const take = (end: number): Placed<unknown> => {
    const [taken, counts] = [records, covered];
    counts[taken.length] = end;
    [records, covered] = [[], [end + 1]];
    const position = positionAt && ((count: number) => positionAt(counts[count] as number));
    return { records: taken, positionAt: position };
  };
  for (let at = 0; at < rows.length; at++) {
    try {
      const made = remake(rows[at] as never);
      const record = isPromiseLike(made) ? await made : made;
      if (record === LEFT_OUT) continue;
      records.push(record);
      covered.push(at + 1);
    } catch (cause) {
      // Yielding first also lets a run that has ended stop here, before `onError` is called.
      yield take(at);
      const index = all.length - rows.length + at;
      const place: RowPlace = placesOf.get(all)?.(index) ?? { number: before + index + 1 };
      if ('text' in place) await reject(place, refusalOf(cause), { cause });
      else {
        const row = { line: place.number, text: jsonOrDescription(rows[at]) };
        await reject(row, refusalOf(cause), { cause, unit: 'row', file: place.file });
      }
    }
  }
  yield take(rows.length);
}
