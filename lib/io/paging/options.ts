import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import { callable, milliseconds, required } from '../../base/options.js';
import { retryRule } from '../../base/retry.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import { callLimitsRule, type CallLimits } from '../../strategies/rate/options.js';
import type { IdOption } from '../../strategies/stores/format.js';
import { checkpointStoreRule } from '../connector/checkpoint.js';
import { decodingOptions, streamSourceOptions } from '../connector/options.js';

export const paginateOptions = {
  fetch: option(
    required(callable),
    'Fetches the page at a cursor. The first cursor is `undefined`.',
  ),
  next: option(
    required(callable),
    "Returns the next cursor. `undefined`, `null`, `false` and `''` end the read.",
  ),
  records: option(callable, "Returns a page's records.", {
    defaultInWords: 'the page, or its one array of `data`, `items`, `records`, `results`, `value`',
  }),
  checkpoint: option(checkpointStoreRule, 'Stores the position for the next run.'),
  retry: option(retryRule, 'How a failed page is retried.', {
    defaultInWords: '14 attempts in about half a minute, if the failure is transient',
  }),
  timeoutMs: option(milliseconds(), 'The time limit for one attempt.'),
  rateLimit: option(callLimitsRule, 'How often attempts may start, as for a handler.'),
  onError: decodingOptions.onError,
  ...streamSourceOptions,
};

export const RECORD_FIELDS = ['data', 'items', 'records', 'results', 'value'] as const;

type ItemOf<List> = List extends readonly (infer Item)[] ? Item : never;

/** The records that `paginate` finds in a page by itself. */
export type RecordsIn<Page> = unknown extends Page
  ? unknown
  : Page extends readonly unknown[]
    ? ItemOf<Page>
    : ItemOf<Page[keyof Page & (typeof RECORD_FIELDS)[number]]>;

/** What `next` knows of a page. */
export interface PageFacts<Cursor> {
  /** The one that it was fetched with. */
  readonly cursor: Cursor | undefined;
  /** How many records it has. */
  readonly count: number;
  /** Those of its `Response`. They are empty if `fetch` gave none. */
  readonly headers: { get(name: string): string | null };
}

/** A `Response` of the global `fetch`, said without the DOM's or Node's types. */
export interface PageResponse {
  readonly ok: boolean;
  readonly status: number;
  arrayBuffer(): Promise<unknown>;
}

/** The options of `paginate`. */
export interface PaginateOptions<Page, Cursor, T> extends OptionsOf<typeof paginateOptions> {
  readonly fetch: (
    cursor: Cursor | undefined,
    context: Omit<HandlerContext, 'lane'>,
  ) => PromiseLike<PageResponse | Page> | PageResponse | Page;
  readonly next: (page: Page, facts: PageFacts<Cursor>) => Cursor | null | undefined | false;
  readonly records?: (page: Page) => readonly T[];
  readonly rateLimit?: CallLimits<Cursor | undefined, Page>;
  readonly id?: IdOption<T>;
  readonly onError?: OnError<T>;
}

export type PaginateSettings<Page, Cursor, T> = SettingsOf<
  typeof paginateOptions,
  PaginateOptions<Page, Cursor, T>
>;
