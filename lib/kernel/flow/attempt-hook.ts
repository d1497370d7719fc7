import { isPromiseLike } from './reader.js';

/** Calls one of a source's hooks, and `then` when that is over: at once, unless it is asynchronous. */
export function attemptHook(
  hook: () => unknown,
  fail: (error: unknown) => void,
  then: () => void,
): void {
  try {
    const result = hook();
    if (isPromiseLike(result)) {
      void Promise.resolve(result).catch(fail).then(then);
      return;
    }
  } catch (error) {
    fail(error);
  }
  then();
}
