import { messageOf, SluiceError } from '../../../base/errors.js';

/** A step failed in a way that ends its job. `cause` is the error itself. */
export class StepError extends SluiceError {
  override name = 'StepError';

  constructor(label: string, cause: unknown, problem = messageOf(cause)) {
    super(problem.startsWith(`${label}:`) ? problem : `${label}: ${problem}`, { cause });
  }
}

/** By name, since an error from a worker has lost its class. */
export const isStepError = (error: unknown): boolean =>
  error instanceof Error && error.name === 'StepError';
