import { filter, firstValueFrom, map, startWith, Subject } from 'rxjs';
import { withDeadline } from '../../base/deadline.js';
import { optionName } from '../../base/description.js';
import { OptionError, TimeoutError } from '../../base/errors.js';
import { delayAskedBy, statusOf } from '../../base/retry-after.js';
import { outageRetry, retrying } from '../../base/retry.js';
import type { Pass } from '../../kernel/lanes/gate.js';
import type { RateGate } from '../../strategies/rate/gate.js';
import type { SourceContext } from '../connector/source.js';
import { HttpError } from '../http/http-error.js';
import { defaultOutcome, isTransient, noAnswer } from '../http/outcome.js';
import type { PaginateSettings } from './options.js';
import { bodyOf, PageError, recordsIn } from './page.js';

export interface Fetched<Cursor, T> {
  readonly records: readonly T[];
  readonly next: Cursor | undefined;
}

const MISTAKES = [OptionError, PageError, ReferenceError, RangeError];

/** Any client may be behind `fetch`, so an error is tried again unless it is known to last. */
function mayBeTransient(error: unknown): boolean {
  if (delayAskedBy(error) > 0) return true;
  if (error instanceof HttpError) return isTransient(error);
  const status = statusOf(error);
  if (status !== undefined) return defaultOutcome(status) === 'retry';
  if (error instanceof TypeError) return error.cause !== undefined;
  return !MISTAKES.some((kind) => error instanceof kind);
}

/** Gives what fetches one page, under the source's rate limit, timeout and retries. */
export function pageFetcher<Page, Cursor, T>(
  settings: PaginateSettings<Page, Cursor, T>,
  gate: RateGate<Cursor | undefined, Page> | undefined,
  { name, outage }: SourceContext,
  stop: AbortSignal,
): (cursor: Cursor | undefined, number: number) => Promise<Fetched<Cursor, T>> {
  const { timeoutMs = null } = settings;
  const retry = outageRetry(settings.retry, mayBeTransient);

  async function permit(cursor: Cursor | undefined): Promise<Pass<Page> | undefined> {
    if (!gate) return undefined;
    const turns = new Subject<void>();
    const onTurn = turns.next.bind(turns);
    const passes = turns.pipe(
      startWith(undefined),
      map(() => gate.pass(cursor, onTurn, outage)),
      filter(Boolean),
    );
    try {
      return await withDeadline(() => firstValueFrom(passes), { timeoutMs: null, signals: [stop] });
    } finally {
      gate.withdraw(onTurn);
    }
  }

  return async (cursor, number) => {
    // A cursor may be a URL with a token in it, so errors count pages.
    const what = `${name}: page ${number} of this run`;
    const late = () => new TimeoutError(`${what} took over ${String(timeoutMs)} ms.`);

    async function call(signal: AbortSignal, attempt: number) {
      let answer;
      try {
        answer = await settings.fetch(cursor, { signal, attempt });
      } catch (error) {
        // Its message would quote the URL, with any key in it.
        if (isBadUrl(error)) throw new PageError(`${what}: fetch was given no valid URL.`);
        throw isFetchFailure(error) ? noAnswer(what, error) : error;
      }
      return answer instanceof Response
        ? { page: (await bodyOf(what, answer)) as Page, headers: answer.headers }
        : { page: answer as Page, headers: new Headers() };
    }

    const { page, headers, pass } = await retrying(
      async (attempt) => ({
        pass: await permit(cursor),
        ...(await withDeadline((signal) => call(signal, attempt), {
          timeoutMs,
          late,
          signals: [stop],
        })),
      }),
      retry,
      stop,
      outage,
    );
    pass?.settle?.(page);
    const records = recordsIn(what, page, settings.records, optionName(settings, 'records')) as T[];
    const next = settings.next(page, { cursor, headers, count: records.length }) ?? false;
    return { records, next: next === false || next === '' ? undefined : next };
  };
}

/** The global `fetch` says only this, and keeps its reason in `cause`. */
const isFetchFailure = (error: unknown): boolean =>
  error instanceof TypeError && error.message === 'fetch failed';

const isBadUrl = (error: unknown): boolean =>
  error instanceof TypeError &&
  [error, error.cause].some((one) => Reflect.get(Object(one), 'code') === 'ERR_INVALID_URL');
