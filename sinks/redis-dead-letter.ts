import { withDeadline } from '../lib/base/deadline.js';
import { settingsOf } from '../lib/base/description.js';
import { TimeoutError } from '../lib/base/errors.js';
import { checkArgument, text } from '../lib/base/options.js';
import { outageRetry, retrying } from '../lib/base/retry.js';
import { storedLetter } from '../lib/io/connector/dead-letter.js';
import type { DeadLetter } from '../lib/kernel/flow/on-error.js';
import { checkClient, type RedisClient } from '../lib/systems/redis/client.js';
import { isReply, isTransient } from '../lib/systems/redis/errors.js';
import { deadLetterOptions, type DeadLetterStreamOptions } from '../lib/systems/redis/options.js';

/**
 * Makes an `onError` function that adds each dead letter to a stream. Nothing closes such a
 * function, so it writes through `redis` itself and holds no connection.
 */
export function deadLetterStream(
  redis: RedisClient,
  stream: string,
  options: DeadLetterStreamOptions = {},
): (letter: DeadLetter<unknown>) => Promise<void> {
  checkClient('deadLetterStream', redis);
  checkArgument('deadLetterStream', 'stream', stream, text);
  const { timeoutMs } = settingsOf('deadLetterStream', options, deadLetterOptions);
  const retry = outageRetry(options.retry, (error) =>
    isReply(error) ? isTransient(error) : redis.status !== 'end',
  );
  const late = () => new TimeoutError(`deadLetterStream: an attempt took over ${timeoutMs} ms.`);

  return async (letter) => {
    const fields = Object.entries(storedLetter(letter)).filter(([, value]) => value !== null);
    const args = [stream, '*', ...fields.flat().map(String)];
    // A late command stays in the client's queue, so sending another would store the letter twice.
    let sent: Promise<unknown> | undefined;
    const write = (): Promise<unknown> =>
      (sent ??= redis.call('xadd', args).catch((error: unknown) => {
        sent = undefined;
        throw error;
      }));
    await retrying(() => withDeadline(write, { timeoutMs, late, isBackground: true }), retry);
  };
}
