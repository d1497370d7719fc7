// What the server and the client agree on.
import type { WorkflowErrorCode } from '../model/errors.js';

export const STATUS_OF_CODE: Readonly<Record<WorkflowErrorCode, number>> = {
  invalid: 400,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
};

/** How long one request for `wait` is held. Proxies tend to cut a silent one at 30 s or later. */
export const WAIT_MS = 20_000;

/** The body of an answer that is not 2xx. Only a `WorkflowError` has a `code`. */
export interface ErrorBody {
  readonly error: string;
  readonly code?: WorkflowErrorCode;
}
