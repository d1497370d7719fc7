import { SluiceError } from '../../../../base/errors.js';
import { isNumber, kindOf } from '../../../../config/records/values.js';
import type { RedisArgument } from '../../../../systems/redis/commands.js';

/** `what` names the value in the error for one that Redis has no form for. */
export function argumentOf(value: unknown, what: string): RedisArgument {
  if (typeof value === 'string' || isNumber(value)) return value;
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value);
  throw new SluiceError(`${what} is ${kindOf(value)}, and Redis takes only text and numbers.`);
}
