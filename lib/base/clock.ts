// The one place that reads the time and sets timers. It runs in a browser too.
import { asyncScheduler, noop, Subscription } from 'rxjs';
import { LONGEST_DELAY_MS } from './options.js';

/** Milliseconds since 1970, for what is shown or stored. In a marble test it is virtual time. */
export const wallTime = (): number => asyncScheduler.now();

/** Milliseconds from some start, for durations: it has fractions, and is never set back. */
export const steadyTime = (): number => performance.now();

/** Unsubscribing cancels it. */
export type Timer = Subscription;

interface TimerOptions {
  /** The timer alone does not keep the process alive. */
  readonly isBackground?: boolean;
}

/** Does `work` once, after `ms`. */
export function after(ms: number, work: () => void, options?: TimerOptions): Timer {
  return options?.isBackground
    ? inBackground(setTimeout(work, ms))
    : asyncScheduler.schedule(work, ms);
}

/** Does `work` every `ms`. */
export function every(ms: number, work: () => void, options?: TimerOptions): Timer {
  if (options?.isBackground) return inBackground(setInterval(work, ms));
  return asyncScheduler.schedule(function () {
    this.schedule(undefined, ms);
    work();
  }, ms);
}

/** Does `work` once the event loop has sent and received what it can. A browser has only timers. */
export function afterIo(work: () => void): Timer {
  if (typeof setImmediate !== 'function') return after(0, work);
  const handle = setImmediate(work);
  return new Subscription(() => {
    clearImmediate(handle);
  });
}

/** Keeps the process alive while it waits for something that would not. */
export const keepAlive = (): Timer => every(LONGEST_DELAY_MS, noop);

/** RxJS's scheduler keeps its handles to itself, so these timers go past it. */
function inBackground(handle: ReturnType<typeof setTimeout>): Timer {
  (handle as { unref?: () => void }).unref?.();
  return new Subscription(() => {
    clearTimeout(handle);
  });
}

/** Rejects with the signal's reason once that fires. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const stop = (): void => {
      timer.unsubscribe();
      reject(signal?.reason as Error);
    };
    const timer = after(ms, () => {
      signal?.removeEventListener('abort', stop);
      resolve();
    });
    signal?.addEventListener('abort', stop, { once: true });
  });
}

/**
 * Does `work` once the stack has unwound: in a microtask, or in a marble test later in this frame.
 *
 * `asapScheduler` would do both, but RxJS's `TestScheduler` throws when such an action cancels a
 * timer of the same frame. So this sets a timer too, which only virtual time lets win.
 */
export function soon(work: () => void): void {
  const once = (): void => {
    if (timer.closed) return;
    timer.unsubscribe();
    work();
  };
  const timer = after(0, once);
  void Promise.resolve().then(once);
}
