import { after } from './clock.js';
import { TimeoutError } from './errors.js';

/** When to stop waiting. */
export interface Deadline {
  /** `null` waits for ever. */
  readonly timeoutMs: number | null;
  /** Makes the error for work that is too late. A `TimeoutError` by default. */
  readonly late?: () => Error;
  /** Each ends the wait too, with its reason. */
  readonly signals?: readonly (AbortSignal | undefined)[];
  /** The wait alone does not keep the process alive. */
  readonly isBackground?: boolean;
}

/** Waits for `work` until the deadline. Then it fires the signal and rejects, heeded or not. */
export async function withDeadline<R>(
  work: (signal: AbortSignal) => PromiseLike<R>,
  { timeoutMs, late, signals = [], isBackground }: Deadline,
): Promise<R> {
  for (const signal of signals) signal?.throwIfAborted();
  const over = new AbortController();
  let reject: (reason: unknown) => void;
  const giveUp = (reason: unknown): void => {
    reject(reason);
    over.abort(reason);
  };
  const follow = ({ target }: Event): void => {
    giveUp((target as AbortSignal).reason);
  };
  const expire = (): void => {
    giveUp(late?.() ?? new TimeoutError(`No answer came in ${String(timeoutMs)} ms.`));
  };
  const timer = timeoutMs === null ? undefined : after(timeoutMs, expire, { isBackground });
  for (const signal of signals) signal?.addEventListener('abort', follow);
  try {
    return await new Promise<R>((resolve, fail) => {
      reject = fail;
      work(over.signal).then(resolve, fail);
    });
  } finally {
    timer?.unsubscribe();
    for (const signal of signals) signal?.removeEventListener('abort', follow);
  }
}
