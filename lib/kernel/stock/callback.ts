// `map`, `filter` and `find` keep their function in a closure. Only calling it shows which it is.
import { noop, Observable } from 'rxjs';
import { passDirectly, type AnySubscriber } from './rxjs-internals.js';

export type Callback = (...args: unknown[]) => unknown;

/**
 * Gives the operator a value, and has it call `instead` where it would call its function.
 * RxJS does that by `call`, so `call` is replaced until then. No other code runs in between.
 */
export function passIntercepted(
  input: AnySubscriber,
  value: unknown,
  instead: (callback: Callback, proceed: () => unknown) => unknown,
): void {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is only put back.
  const { call } = Function.prototype;
  const restore = (): boolean => Reflect.set(Function.prototype, 'call', call);
  function intercept(this: Callback, self: unknown, ...args: unknown[]): unknown {
    restore();
    return instead(this, () => Reflect.apply(this, self, args));
  }
  Reflect.set(Function.prototype, 'call', intercept);
  try {
    passDirectly(input, value);
  } finally {
    restore();
  }
}

/** The text of the function of a `filter` that `sample` makes. That function is not called. */
export function predicateOf(
  sample: (source: Observable<unknown>) => Observable<unknown>,
): string | undefined {
  if (Object.isFrozen(Function.prototype)) return undefined;
  let text: string | undefined;
  const probe = new Observable((input) => {
    passIntercepted(input, undefined, (callback) => void (text = String(callback)));
  });
  sample(probe).subscribe({ error: noop });
  return text;
}
