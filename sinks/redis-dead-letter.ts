import { settingsOf } from '../lib/base/description.js';
import { checkArgument, text } from '../lib/base/options.js';
import { outageRetry } from '../lib/base/retry.js';
import { retryingLetter, storedLetter } from '../lib/io/connector/dead-letter.js';
import type { DeadLetter } from '../lib/kernel/flow/on-error.js';
import { checkClient, sharedConnection, type RedisClient } from '../lib/systems/redis/client.js';
import { isTransient } from '../lib/systems/redis/errors.js';
import { deadLetterOptions, type DeadLetterStreamOptions } from '../lib/systems/redis/options.js';

/**
 * Makes an `onError` function that adds each dead letter to a stream. It writes on a connection
 * made like `redis`, which closes by itself once it is idle.
 */
export function deadLetterStream(
  redis: RedisClient,
  stream: string,
  options: DeadLetterStreamOptions = {},
): (letter: DeadLetter<unknown>) => Promise<void> {
  checkClient('deadLetterStream', redis);
  checkArgument('deadLetterStream', 'stream', stream, text);
  const { timeoutMs } = settingsOf('deadLetterStream', options, deadLetterOptions);
  const retry = outageRetry(options.retry, (error) => isTransient(error) && redis.status !== 'end');

  return async (letter) => {
    const fields = Object.entries(storedLetter(letter)).filter(([, value]) => value !== null);
    const args = [stream, '*', ...fields.flat().map(String)];
    const write = () =>
      sharedConnection(redis, timeoutMs).use((client) => client.call('xadd', args));
    await retryingLetter(letter, write, retry);
  };
}
