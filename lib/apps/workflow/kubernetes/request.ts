import { defer, finalize, throwError, timeout, type Observable } from 'rxjs';
import { TimeoutError } from '../../../base/errors.js';

const TIMEOUT_MS = 30_000;

const tooSlow = (): Observable<never> =>
  throwError(() => new TimeoutError(`Kubernetes gave no answer in ${TIMEOUT_MS} ms.`));

/** A call to the cluster, which is aborted when it takes too long or is unsubscribed. */
export function request<R>(send: (signal: AbortSignal) => Promise<R>): Observable<R> {
  return defer(() => {
    const controller = new AbortController();
    return defer(() => send(controller.signal)).pipe(
      timeout({ first: TIMEOUT_MS, with: tooSlow }),
      finalize(() => {
        controller.abort();
      }),
    );
  });
}
