// How far a paged read has come: the last page with records, and which of them were given. That page is
// fetched again, since it may have grown, and the one after it would then skip records.
import { messageOf } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { decodeState, encodeState, tagOf } from '../../strategies/stores/format.js';
import { PageError } from './page.js';

const VERSION = 1;

export interface PagePosition {
  /** As text. The first page has none. */
  readonly cursor?: string | undefined;
  readonly given: readonly string[];
  /** The id under which a run's store has a position that may be later. */
  readonly read?: string | undefined;
}

export function cursorText(owner: string, cursor: unknown): string | undefined {
  try {
    return encodeState(owner, cursor);
  } catch (error) {
    const reason = messageOf((error as Error).cause ?? error);
    throw new PageError(`${owner}: next gave a cursor that is no plain value. ${reason}.`);
  }
}

export const cursorIn = (owner: string, { cursor }: PagePosition): unknown =>
  decodeState(owner, cursor);

const withBigints = (_key: string, value: unknown): unknown =>
  typeof value === 'bigint' ? `${value}n` : value;

/** Records need have no ids, so they are told apart by what they hold. */
export const tagOfRecord = (record: unknown): string =>
  tagOf(JSON.stringify([record], withBigints));

export const positionText = ({ cursor, given, read }: PagePosition): string =>
  JSON.stringify({ version: VERSION, cursor, given, read });

export function positionIn(owner: string, text: string): PagePosition {
  const refusal = (reason: string) =>
    new PageError(`${owner}: the checkpoint ${reason}. Use another, or delete it to read anew.`);
  let saved: Partial<PagePosition> & { readonly version?: unknown } = {};
  try {
    saved = { ...(JSON.parse(text) as object) };
  } catch {
    // It is refused below.
  }
  const { version = VERSION, cursor, given, read } = saved;
  if (version !== VERSION) {
    throw refusal(`has version ${describe(version)}, and this release reads only version 1`);
  }
  if (!Array.isArray(given)) throw refusal('is damaged, or was not written by paginate');
  return { cursor, given, read };
}
