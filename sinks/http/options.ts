import {
  callable,
  either,
  milliseconds,
  oneOf,
  type Rule,
  type Rules,
} from '../../lib/base/options.js';
import { sinkRules, type SinkOptions } from '../../lib/io/connector/sink.js';
import type { HttpOutcome } from '../../lib/io/http/http-error.js';

/** Fixed, or made from the item for each attempt. */
export type PerItem<Item, Value> = Value | ((item: Item) => Value | PromiseLike<Value>);

/** The methods that `toHttp` sends. */
export type Method = 'POST' | 'PUT' | 'PATCH' | 'DELETE' | 'GET';

/** Not `object`, which would take in functions and leave their parameter without a type. */
type Body = string | Uint8Array | URLSearchParams | Record<string, unknown> | readonly unknown[];

/** The answer to a request that was written. */
export interface HttpResponse {
  readonly status: number;
  readonly headers: Headers;
  readonly body: string;
}

export interface ToHttpOptions<Item> extends SinkOptions<Item> {
  /** `'POST'` by default. */
  readonly method?: PerItem<Item, Method>;
  /** Sent with each request. */
  readonly headers?: PerItem<Item, Readonly<Record<string, string>>>;
  /**
   * Sent in place of the item. A string, bytes or `URLSearchParams` go as they are, `null` is no
   * body, and anything else goes in `format`.
   */
  readonly body?: Body | null | ((item: Item) => unknown);
  /** `'json'` by default, in which a batch is an array. */
  readonly format?: 'json' | 'json-lines';
  /** Overrides what a status means. `undefined` keeps the default. */
  readonly outcomeOf?: (status: number) => HttpOutcome | undefined;
  /** Called and awaited for each request that was written. If it throws, the item has failed. */
  readonly onResponse?: (response: HttpResponse, item: Item) => unknown;
  /** The longest wait that a Retry-After header can ask for. 60,000 by default. */
  readonly maxRetryAfterMs?: number;
}

export const methodRule: Rule = oneOf('POST', 'PUT', 'PATCH', 'DELETE', 'GET');

export const headersRule: Rule = {
  takes: 'a plain object of strings',
  accepts: (value) => typeof value === 'object' && value !== null && !(Symbol.iterator in value),
  isSecret: true,
};

export const rules: Rules<ToHttpOptions<never>> = {
  ...sinkRules,
  method: either(methodRule, callable),
  headers: { ...either(headersRule, callable), isSecret: true },
  body: { takes: 'anything', accepts: () => true },
  format: oneOf('json', 'json-lines'),
  outcomeOf: callable,
  onResponse: callable,
  maxRetryAfterMs: milliseconds(0),
};
