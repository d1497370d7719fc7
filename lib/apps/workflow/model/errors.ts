import { SluiceError } from '../../../base/errors.js';

/** Why a request was refused. */
export type WorkflowErrorCode = 'invalid' | 'not-found' | 'conflict' | 'too-large';

/** A request was refused, and nothing was changed. The HTTP client throws the same. */
export class WorkflowError extends SluiceError {
  override name = 'WorkflowError';

  constructor(
    readonly code: WorkflowErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
