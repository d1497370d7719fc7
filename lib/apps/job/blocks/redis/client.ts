import type { Redis } from 'ioredis';
import * as z from 'zod';
import { SluiceError } from '../../../../base/errors.js';
import { isNumber, kindOf } from '../../../../config/records/values.js';
import { dateText } from '../../../../io/json/to-json.js';
import type { RedisArgument } from '../../../../systems/redis/commands.js';
import type { BlockContext } from '../../model/context.js';

export const connection = z.string().describe('The name of a `redis` connection.');

/** Checks the connection now, and gives what connects. The job's blocks share one client. */
export function redisOf(
  name: string,
  context: BlockContext,
): { readonly connect: () => Promise<Redis>; readonly timeoutMs: number } {
  const server = context.connection(name, 'redis');
  if (!server.cert !== !server.key) {
    context.refuse(['connection'], `'${name}' needs both cert and key, or neither.`);
  }
  async function connect(): Promise<Redis> {
    const { connectToRedis } = await import('../../../../systems/redis/client.js');
    const open = () => connectToRedis(`'${name}'`, server, context.job.dir);
    return context.resource(`redis ${name}`, open, (client) => {
      client.disconnect();
    });
  }
  return { connect, timeoutMs: Math.ceil(server.socket_timeout * 1000) };
}

/** `what` names the value in the error for one that Redis has no form for. */
export function argumentOf(value: unknown, what: string): RedisArgument {
  if (typeof value === 'string' || isNumber(value)) return value;
  if (value instanceof Date) return dateText(value);
  if (value instanceof Uint8Array) return Buffer.from(value);
  throw new SluiceError(`${what} is ${kindOf(value)}, and Redis takes only text and numbers.`);
}
