import type { Consumer } from '@nats-io/jetstream';
import { messageOf, SluiceError } from '../../base/errors.js';
import { outageRetry, retrying, type RetryOptions } from '../../base/retry.js';
import { isNamed, isTransient } from './errors.js';

/** Makes a call that needs the consumer, riding out an outage until `signal` fires. */
export type Call = <R>(action: () => Promise<R>, signal: AbortSignal) => Promise<R>;

export function callsTo(consumer: Consumer, name: string, given: RetryOptions | undefined): Call {
  const retry = outageRetry(given, isTransient);
  return async (action, signal) => {
    const attemptCall = async (attempt: number) => {
      // Pulls and acknowledgements get no answer from a deleted consumer, just as in an outage.
      if (attempt > 1) await consumer.info();
      return action();
    };
    try {
      return await retrying(attemptCall, retry, signal);
    } catch (cause) {
      const info = await consumer.info(true);
      const reason = isNamed(cause, 'ConsumerNotFoundError', 'StreamNotFoundError')
        ? 'no longer exists. It, or its stream, was deleted or has expired.'
        : `cannot be used: ${messageOf(cause)}`;
      const place = `the consumer ${info.name} of the stream ${info.stream_name}`;
      throw new SluiceError(`${name}: ${place} ${reason}`, { cause });
    }
  };
}
