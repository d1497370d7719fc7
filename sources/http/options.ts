import type { IncomingHttpHeaders } from 'node:http';
import { OptionError } from '../../lib/base/errors.js';
import {
  callable,
  checkOptions,
  either,
  milliseconds,
  oneOf,
  required,
  whole,
  type Rules,
} from '../../lib/base/options.js';
import { MEGABYTE } from '../../lib/io/codecs/record-size.js';
import { streamSourceOptions, type StreamSourceOptions } from '../../lib/io/connector/options.js';
import { accessRules, tokensOf, type AccessOptions } from '../../lib/io/http/bearer.js';
import { listenRules, type HttpAddress } from '../../lib/io/http/listen.js';
import { BODY_TIMEOUT_MS } from '../../lib/io/http/read-body.js';
import { onErrorRule, type OnError } from '../../lib/kernel/flow/on-error.js';

export interface ReceiveHttpOptions<T = Record<string, unknown>>
  extends StreamSourceOptions, AccessOptions {
  /** 0 takes any free port. `null` listens nowhere, for mounting `handler` on your own server. */
  readonly port: number | null;
  /** `'127.0.0.1'` by default. */
  readonly host?: string;
  /** Called once requests can be sent. The address's `url` ends in `path`. */
  readonly onListening?: (address: HttpAddress) => void;
  /** The one path that takes records. Any, by default. */
  readonly path?: string;
  /** Checks a signature before the body is parsed. Anything but `true`, or a throw, is a 401. */
  readonly verify?: (
    rawBody: Buffer,
    headers: IncomingHttpHeaders,
  ) => boolean | PromiseLike<boolean>;
  /** Makes a record of each JSON value. Without it, each must be an object. */
  readonly decode?: (value: unknown, headers: IncomingHttpHeaders) => T | PromiseLike<T>;
  /** Takes a value that is no record. Without it, the whole request is refused with 422. */
  readonly onError?: OnError<unknown>;
  /** Answer 200 once the records are `'finished'` (the default), or 202 once they are in memory. */
  readonly reply?: 'finished' | 'accepted';
  /** A larger body gets 413. 10 MB by default. */
  readonly maxBodyBytes?: number;
  /** A body that takes longer to arrive gets 408. 60,000 by default. */
  readonly bodyTimeoutMs?: number;
  /** Requests get 429 while this many records are unfinished. Ten batches, and at least 10,000. */
  readonly maxPendingRecords?: number;
  /** The same for the bytes of bodies, arriving or unfinished. Five times `maxBodyBytes`. */
  readonly maxPendingBytes?: number;
}

type Defaulted = 'reply' | 'maxBodyBytes' | 'bodyTimeoutMs' | `maxPending${'Records' | 'Bytes'}`;

export type Settings<T> = Omit<ReceiveHttpOptions<T>, 'token'> &
  Required<Pick<ReceiveHttpOptions, Defaulted>>;

const rules: Rules<ReceiveHttpOptions<unknown>> = {
  ...streamSourceOptions,
  ...listenRules,
  ...accessRules,
  port: required(either(listenRules.port, { ...oneOf(null), takes: 'null to mount its handler' })),
  onListening: callable,
  path: {
    takes: "a URL's path, such as '/events'",
    accepts: (value) =>
      typeof value === 'string' && /^\/[!-~]*$/.test(value) && !/[?#]/.test(value),
  },
  verify: callable,
  decode: callable,
  onError: onErrorRule,
  reply: oneOf('finished', 'accepted'),
  maxBodyBytes: whole(1, 256 * MEGABYTE),
  bodyTimeoutMs: milliseconds(),
  maxPendingRecords: whole(1),
  maxPendingBytes: whole(1, Number.MAX_SAFE_INTEGER),
};

/** Checks the options, and fills in their defaults. */
export function settingsOf<T>(options: ReceiveHttpOptions<T>): Settings<T> {
  checkOptions<ReceiveHttpOptions<unknown>>('receiveHttp', options, rules);
  const { reply = 'finished', bodyTimeoutMs = BODY_TIMEOUT_MS, batchSize = 0 } = options;
  const { maxBodyBytes = Math.min(10 * MEGABYTE, options.maxPendingBytes ?? Infinity) } = options;
  const { maxPendingBytes = 5 * maxBodyBytes } = options;
  const { maxPendingRecords = Math.max(10_000, 10 * batchSize) } = options;
  if (maxPendingBytes < maxBodyBytes) {
    throw new OptionError(
      `receiveHttp: maxPendingBytes takes at least maxBodyBytes (${maxBodyBytes}), ` +
        `but got ${maxPendingBytes}.`,
    );
  }
  if (options.port === null && (options.host ?? options.onListening) !== undefined) {
    throw new OptionError('receiveHttp: host and onListening need a port, but it is null.');
  }
  const limits = { maxBodyBytes, bodyTimeoutMs, maxPendingRecords, maxPendingBytes };
  return { ...options, ...limits, reply, tokens: tokensOf('receiveHttp', options) };
}
