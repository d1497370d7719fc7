/** What was thrown, in words. */
export function messageOf(error: unknown): string {
  const { message, code, toString } = (error ?? '') as Record<
    'message' | 'code' | 'toString',
    unknown
  >;
  if (typeof message !== 'string') {
    const hasWords = typeof toString === 'function' && toString !== Object.prototype.toString;
    return hasWords ? String(error) : 'an object was thrown';
  }
  // A connection that was tried at several addresses fails with a code and no message.
  return message === '' && typeof code === 'string' ? code : message;
}

/** The base of this package's own errors. A handler's errors pass through unwrapped. */
export class SluiceError extends Error {
  override name = 'SluiceError';
}

/** An option or argument is wrong. Thrown when the operator is made. */
export class OptionError extends SluiceError {
  override name = 'OptionError';
}

/** More items arrived than a stage may hold. */
export class OverflowError extends SluiceError {
  override name = 'OverflowError';
}

/** A record that needs acknowledging went where no stage can tell when it is finished. */
export class ReceiptError extends SluiceError {
  override name = 'ReceiptError';
}

/** An attempt outlasted `timeoutMs`, or an item outlasted `offerTimeoutMs`. */
export class TimeoutError extends SluiceError {
  override name = 'TimeoutError';
}

/** Thrown by a sink's `write` that stored all of its batch but some records. It is not retried. */
export class PartialWriteError extends SluiceError {
  override name = 'PartialWriteError';

  /** Why each record was left out, by its index in the batch. */
  readonly rejected: ReadonlyMap<number, unknown>;

  constructor(rejected: ReadonlyMap<number, unknown>) {
    const [cause] = rejected.values();
    super(`${rejected.size} of a batch could not be written. The first: ${messageOf(cause)}`, {
      cause,
    });
    this.rejected = rejected;
  }
}

/** The run was aborted. */
export class AbortError extends SluiceError {
  override name = 'AbortError';
}

/** A drain passed its deadline, and the run was aborted. */
export class DrainTimeoutError extends SluiceError {
  override name = 'DrainTimeoutError';

  /** Records that were in a stage, plus acknowledgements that were under way. */
  readonly unfinished: number;

  constructor(timeoutMs: number, unfinished: number) {
    super(
      `The drain passed its deadline of ${timeoutMs} ms with ${unfinished} unfinished. ` +
        'Raise drainTimeoutMs, or put untilDrain() after a stock source that never ends.',
    );
    this.unfinished = unfinished;
  }
}
