import type { IncomingHttpHeaders } from 'node:http';
import { option, settingsOf, type OptionsOf, type SettingsOf } from '../../base/description.js';
import { OptionError } from '../../base/errors.js';
import {
  callable,
  either,
  matching,
  milliseconds,
  oneOf,
  required,
  text,
  whole,
  type Rule,
} from '../../base/options.js';
import { MAX_RETRY_AFTER_MS } from '../../base/retry-after.js';
import { MEGABYTE } from '../../io/codecs/record-size.js';
import { outageOption, streamSourceOptions } from '../../io/connector/options.js';
import type { SinkOptions } from '../../io/connector/sink.js';
import type { HttpOutcome } from '../../io/http/http-error.js';
import type { HttpAddress } from '../../io/http/listen.js';
import {
  accessOptions,
  BODY_TIMEOUT_MS,
  LOOPBACK,
  portRule,
  tokensOf,
} from '../../io/http/options.js';
import { onErrorRule, type OnError } from '../../kernel/flow/on-error.js';
import type { IdOption } from '../../strategies/stores/format.js';

export const receiveOptions = {
  port: option(
    required(either(portRule, { ...oneOf(null), takes: 'null to mount its handler' })),
    'The port, or 0 for any free port. With `null`, mount `handler` on your own server.',
  ),
  host: option(text, 'The address to listen on. Use `0.0.0.0` or `::` to accept other machines.', {
    default: LOOPBACK,
    yaml: 'host',
  }),
  onListening: option(callable, 'Called with `{ url }` once the server is listening.'),
  path: option(
    matching(/^\/[!"$->@-~]*$/, "a URL's path, such as '/events'"),
    'The only path that accepts records. The query is ignored.',
    { defaultInWords: 'any', yaml: 'path' },
  ),
  ...accessOptions,
  verify: option(
    callable,
    'Checks a signature before the body is parsed. Must return `true` to accept the request.',
  ),
  decode: option(
    callable,
    'Turns each JSON value into a record. Without it, each must be an object.',
  ),
  onError: option(
    onErrorRule,
    'Handles a value that is not a record. Without it, the request gets 422.',
  ),
  reply: option(
    oneOf('finished', 'accepted'),
    "Answer 200 once the records are `'finished'`, or 202 once they are `'accepted'` into memory.",
    { default: 'finished' },
  ),
  maxBodyBytes: option(
    whole(1, 256 * MEGABYTE),
    'The largest body, after decompression. A larger one gets 413.',
    {
      default: 10 * MEGABYTE,
      yaml: 'max_body_bytes',
    },
  ),
  bodyTimeoutMs: option(milliseconds(), 'A body that stalls for this long gets 408.', {
    default: BODY_TIMEOUT_MS,
  }),
  maxPendingRecords: option(whole(1), 'Requests get 429 while this many records are unfinished.', {
    defaultInWords: 'ten batches, and at least 10,000',
  }),
  maxPendingBytes: option(
    whole(1, Number.MAX_SAFE_INTEGER),
    'Requests get 429 while this many bytes are arriving or unfinished.',
    { defaultInWords: 'five times `maxBodyBytes`' },
  ),
  ...streamSourceOptions,
};

export interface ReceiveHttpOptions<T = Record<string, unknown>> extends OptionsOf<
  typeof receiveOptions
> {
  readonly onListening?: (address: HttpAddress) => void;
  readonly verify?: (
    rawBody: Buffer,
    headers: IncomingHttpHeaders,
  ) => boolean | PromiseLike<boolean>;
  readonly decode?: (value: unknown, headers: IncomingHttpHeaders) => T | PromiseLike<T>;
  readonly id?: IdOption<NoInfer<T>>;
  readonly onError?: OnError<unknown>;
}

export type ReceiverSettings<T> = SettingsOf<typeof receiveOptions, ReceiveHttpOptions<T>> &
  Record<'maxPendingRecords' | 'maxPendingBytes', number>;

/** Checks the options, and fills in the defaults, some of which follow from others. */
export function receiverSettings<T>(options: ReceiveHttpOptions<T>): ReceiverSettings<T> {
  const settings = settingsOf('receiveHttp', options, receiveOptions);
  const { maxBodyBytes = Math.min(settings.maxBodyBytes, options.maxPendingBytes ?? Infinity) } =
    options;
  const { maxPendingBytes = 5 * maxBodyBytes } = options;
  const { maxPendingRecords = Math.max(10_000, 10 * settings.batchSize) } = options;
  if (maxPendingBytes < maxBodyBytes) {
    throw new OptionError(
      `receiveHttp: maxPendingBytes takes at least maxBodyBytes (${maxBodyBytes}), ` +
        `but got ${maxPendingBytes}.`,
    );
  }
  if (options.port === null && (options.host ?? options.onListening) !== undefined) {
    throw new OptionError('receiveHttp: host and onListening need a port, but it is null.');
  }
  const tokens = tokensOf('receiveHttp', options);
  return { ...settings, maxBodyBytes, maxPendingRecords, maxPendingBytes, tokens };
}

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

export const methodRule = oneOf<Method>('POST', 'PUT', 'PATCH', 'DELETE', 'GET');

export const headersRule: Rule = {
  takes: 'a plain object of strings',
  accepts: (value) => typeof value === 'object' && value !== null && !(Symbol.iterator in value),
  isSecret: true,
};

export const sendOptions = {
  method: option(either(methodRule, callable), "The HTTP method. `'GET'` sends no body.", {
    default: 'POST',
  }),
  headers: option(
    { ...either(headersRule, callable), isSecret: true },
    'The headers of each request.',
  ),
  body: option(
    { takes: 'anything', accepts: () => true },
    'A string, bytes or `URLSearchParams` are sent unchanged, `null` is no body, ' +
      'and anything else is encoded in `format`.',
    { defaultInWords: 'the item' },
  ),
  format: option(
    oneOf('json', 'json-lines'),
    "`'json'`, in which a batch is an array, or `'json-lines'`.",
    {
      defaultInWords: 'what `content-type` says, or else JSON',
    },
  ),
  outcomeOf: option(
    callable,
    'Returns the outcome for a status code, or `undefined` for the default.',
  ),
  onResponse: option(
    callable,
    'Called and awaited for each successful response, with a `body` of up to 10 MB of text. ' +
      'If it throws, the item has failed.',
  ),
  timeoutMs: option(milliseconds(), 'An attempt fails after this much silence.', {
    default: 30_000,
  }),
  retry: outageOption,
  maxRetryAfterMs: option(milliseconds(0), 'The longest wait that `Retry-After` can ask for.', {
    default: MAX_RETRY_AFTER_MS,
  }),
};

export interface ToHttpOptions<Item> extends SinkOptions<Item>, OptionsOf<typeof sendOptions> {
  readonly method?: PerItem<Item, Method>;
  readonly headers?: PerItem<Item, Readonly<Record<string, string>>>;
  readonly body?: Body | null | ((item: Item) => unknown);
  readonly outcomeOf?: (status: number) => HttpOutcome | undefined;
  readonly onResponse?: (response: HttpResponse, item: Item) => unknown;
}

export type SenderSettings<Item> = SettingsOf<typeof sendOptions, ToHttpOptions<Item>> & {
  readonly name: string;
  readonly url: PerItem<Item, string | URL>;
};
