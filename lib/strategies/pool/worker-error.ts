import { SluiceError } from '../../base/errors.js';

/** `workers` could not do its part. What a module's step throws passes through unwrapped. */
export class WorkerError extends SluiceError {
  override name = 'WorkerError';

  constructor(
    readonly code: 'WORKER_START' | 'WORKER_DIED' | 'WORKER_CLONE' | 'WORKER_TEARDOWN',
    what: string,
    cause?: unknown,
  ) {
    super(cause instanceof Error ? `${what}: ${cause.message}` : `${what}.`, { cause });
  }
}
