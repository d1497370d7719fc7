import { SluiceError } from '../../base/errors.js';

/**
 * What came of a request: it is `'written'`, its records are `'rejected'` and go to `onError`, or
 * there is an outage, which is worth a `'retry'` or must `'fail'` the run at once.
 */
export type HttpOutcome = 'written' | 'rejected' | 'retry' | 'fail';

interface Details {
  readonly outcome: Exclude<HttpOutcome, 'written'>;
  readonly status?: number;
  readonly code?: string;
  readonly retryAfterMs?: number;
  readonly body?: string;
}

/** A request of `toHttp` or of a workflow client got no answer, or not the one it needed. */
export class HttpError extends SluiceError {
  override name = 'HttpError';

  readonly outcome: Exclude<HttpOutcome, 'written'>;
  /** `undefined` if no answer came. */
  readonly status: number | undefined;
  /** Why no answer came, such as `'ECONNREFUSED'` or `'CERT_HAS_EXPIRED'`. */
  readonly code: string | undefined;
  /** The wait that the server asked for, up to `maxRetryAfterMs`. */
  readonly retryAfterMs: number | undefined;
  readonly #body: string;

  constructor(message: string, { outcome, status, code, retryAfterMs, body = '' }: Details) {
    super(message);
    this.outcome = outcome;
    this.status = status;
    this.code = code;
    this.retryAfterMs = retryAfterMs;
    this.#body = body;
  }

  /** The start of a rejection's body. It stays out of logs, since a server may echo secrets. */
  get body(): string {
    return this.#body;
  }
}
