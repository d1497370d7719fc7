import {
  catchError,
  defer,
  EMPTY,
  expand,
  last,
  map,
  of,
  repeat,
  startWith,
  switchMap,
  takeUntil,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { retryDelay } from '../../../base/retry.js';
import { request } from './request.js';

/** A watch may go silent without closing, so it is trusted for only this long. */
const LIST_EVERY_MS = 60_000;
const RECONNECT = { attempts: Infinity, delayMs: 500, maxDelayMs: 5000 };

interface Named {
  readonly metadata?: { readonly name?: string };
}

export interface WatchEvent<T> {
  readonly object: T;
  readonly isDeleted: boolean;
}

export interface ListPage<T> {
  readonly items: readonly T[];
  readonly metadata?: { readonly _continue?: string; readonly resourceVersion?: string };
}

/** The objects of one kind in a cluster. */
export interface Collection<T> {
  readonly page: (after: string | undefined, signal: AbortSignal) => Promise<ListPage<T>>;
  readonly watch: (version: string | undefined) => Observable<WatchEvent<T>>;
}

/** The objects by name, or why they are not known. The map changes in place. */
export type Mirrored<T> = ReadonlyMap<string, T> | Error;

const nameOf = ({ metadata }: Named): string => metadata?.name ?? '';

export const pageOf = <T>(collection: Collection<T>, after?: string): Observable<ListPage<T>> =>
  request((signal) => collection.page(after, signal));

function listThenWatch<T extends Named>(collection: Collection<T>): Observable<Map<string, T>> {
  const objects = new Map<string, T>();
  const apply = ({ object, isDeleted }: WatchEvent<T>): Map<string, T> => {
    if (isDeleted) objects.delete(nameOf(object));
    else objects.set(nameOf(object), object);
    return objects;
  };
  return pageOf(collection).pipe(
    expand(({ metadata }) =>
      metadata?._continue ? pageOf(collection, metadata._continue) : EMPTY,
    ),
    tap(({ items }) => {
      for (const object of items) objects.set(nameOf(object), object);
    }),
    last(),
    switchMap(({ metadata }) =>
      collection
        .watch(metadata?.resourceVersion)
        .pipe(map(apply), startWith(objects), takeUntil(timer(LIST_EVERY_MS))),
    ),
  );
}

/** Keeps a copy of a collection, and emits it at each change. It never ends, and never fails. */
export function mirror<T extends Named>(collection: Collection<T>): Observable<Mirrored<T>> {
  let failures = 0;
  return defer(() => listThenWatch(collection)).pipe(
    tap({ complete: () => (failures = 0) }),
    catchError((error: Error) => {
      failures++;
      return of(error);
    }),
    repeat({ delay: () => timer(retryDelay(RECONNECT, undefined, failures + 1) ?? 0) }),
  );
}
