import { outageRetry, retrying } from '../../base/retry.js';
import type { RateGate } from '../../strategies/rate/gate.js';
import { Checkpoint, storedBeside } from '../connector/checkpoint.js';
import type { Feed, SourceContext } from '../connector/source.js';
import { pageFetcher } from './fetcher.js';
import type { PaginateSettings } from './options.js';
import { PageError } from './page.js';
import {
  cursorIn,
  cursorText,
  positionIn,
  positionText,
  tagOfRecord,
  type PagePosition,
} from './position.js';

interface PageDelivery<T> {
  readonly records: readonly T[];
  readonly positionAfter: (count?: number) => string;
  readonly ack: (() => Promise<void>) | undefined;
}

/** A page's new records with their tags, and the tags of those that were given before. */
interface Sorted<T> {
  readonly records: readonly T[];
  readonly tags: readonly string[];
  readonly passed: readonly string[];
}

const STORE_RETRY = outageRetry(undefined, () => true);

/** One subscription of `paginate`. */
export function pageFeed<Page, Cursor, T>(
  settings: PaginateSettings<Page, Cursor, T>,
  gate: RateGate<Cursor | undefined, Page> | undefined,
  context: SourceContext,
): Feed<PageDelivery<T>> {
  const { name } = context;
  const { checkpoint: store } = settings;
  // A read for one record is made again whenever that record comes again.
  const isTracked = store !== undefined || !context.isInner();
  let partition = '';

  function tagOf(record: T): string {
    try {
      return tagOfRecord(settings.id?.(record) ?? record);
    } catch {
      // With a store, a record that `id` fails on meets `onError`.
      return tagOfRecord(record);
    }
  }

  async function startOf(isStored: boolean, save: (text: string) => Promise<void>) {
    const text = await store?.load();
    const saved: PagePosition = text == null ? { given: [] } : positionIn(name, text);
    if (!isStored) return { ...saved, read: undefined };
    const positionOf = (id = '') => context.position((partition = id));
    const { read, stored } = await storedBeside(store, saved.read, positionOf);
    const start = { ...(stored === undefined ? saved : positionIn(name, stored)), read };
    if (store && positionText(start) !== text) await save(positionText(start));
    return start;
  }

  async function* read(signal: AbortSignal): AsyncGenerator<PageDelivery<T>> {
    const save = (text: string) =>
      retrying(
        async () => {
          await store?.save(text);
        },
        STORE_RETRY,
        signal,
        context.outage,
      );
    const checkpoint = store && new Checkpoint(save);
    const isStored = isTracked && context.hasStore() && settings.id === undefined;
    const start = await startOf(isStored, save);
    const fetchPage = pageFetcher(settings, gate, context, signal);
    const isMetAgain = cycleFinder();
    let cursor = cursorIn(name, start) as Cursor | undefined;
    let earlier = start.given;
    let before: { readonly cursor: Cursor | undefined; readonly tags: string[] } | undefined;
    let fullSize = 0;

    function* deliveryOf(from: Cursor | undefined, { records, passed, tags }: Sorted<T>) {
      const at = { cursor: cursorText(name, from), read: start.read };
      const positionAfter = (count?: number) =>
        positionText({ ...at, given: [...passed, ...tags.slice(0, count)] });
      if (records.length === 0) return;
      yield { records, positionAfter, ack: checkpoint?.track(positionAfter()) };
    }

    for (let number = 1; ; number++) {
      const [own, page] = [cursorText(name, cursor), await fetchPage(cursor, number)];
      // A numbered page that was the last may have filled up since, and no later run would look at it.
      if (before && before.tags.length !== fullSize && page.records.length > 0) {
        const { records } = await fetchPage(before.cursor, number - 1);
        const added = newIn(records.slice(before.tags.length), [], tagOf);
        fullSize = records.length;
        yield* deliveryOf(before.cursor, { ...added, passed: before.tags });
      }
      const sorted =
        store || isStored ? newIn(page.records, earlier, tagOf) : { ...page, passed: [], tags: [] };
      const isNumbered = store && Number(page.next) - Number(cursor ?? Number(page.next) - 1) === 1;
      before = isNumbered ? { cursor, tags: [...sorted.passed, ...sorted.tags] } : undefined;
      const next = cursorText(name, page.next);
      yield* deliveryOf(cursor, sorted);
      // Some APIs mark their end by giving back the cursor, with no records.
      if (next === undefined || (next === own && page.records.length === 0)) return;
      if (next === own || isMetAgain(next)) throw endless(name, number);
      [cursor, earlier] = [page.next, []];
    }
  }

  return {
    read,
    ack: store && ((delivery) => delivery.ack?.()),
    tracking: isTracked
      ? {
          scope: `paginate:${name}`,
          positionOf: (delivery, count) => delivery.positionAfter(count),
          startsOver: !store,
        }
      : undefined,
    partitionOf: () => partition,
    partitions: () => [partition],
    close: () => gate?.giveBack(),
  };
}

/** Leaves out the records that an earlier run has given. */
function newIn<T>(
  page: readonly T[],
  earlier: readonly string[],
  tagOf: (record: T) => string,
): Sorted<T> {
  const left = new Map<string, number>();
  for (const tag of earlier) left.set(tag, (left.get(tag) ?? 0) + 1);
  const [records, passed, tags]: [T[], string[], string[]] = [[], [], []];
  for (const record of page) {
    const tag = tagOf(record);
    const count = left.get(tag) ?? 0;
    if (count > 0) left.set(tag, count - 1);
    else records.push(record);
    (count > 0 ? passed : tags).push(tag);
  }
  return { records, passed, tags };
}

/** Brent's way, which keeps one cursor however many pages there are. */
function cycleFinder(): (cursor: string) => boolean {
  let [kept, steps] = ['', 0];
  return (cursor) => {
    if (cursor === kept) return true;
    if ((++steps & (steps - 1)) === 0) kept = cursor;
    return false;
  };
}

const endless = (name: string, number: number): PageError =>
  new PageError(
    `${name}: after page ${number} of this run, next gave a cursor that it had given before, so ` +
      'the read would never end. Check that fetch sends the cursor.',
  );
