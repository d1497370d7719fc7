import { asyncScheduler } from 'rxjs';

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
  const timer = asyncScheduler.schedule(once);
  void Promise.resolve().then(once);
}
