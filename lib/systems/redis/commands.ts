/// <reference lib="es2024.string" />
import { describe } from '../../base/options.js';
import { ExactNumber } from '../../base/exact-number.js';

/** A key or a value in a command. */
export type RedisArgument = string | number | bigint | Buffer;

/** A command's name and its arguments, such as `['HSET', 'user:1', 'name', 'Ada']`. */
export type RedisCommand = readonly [name: string, ...args: RedisArgument[]];

/** These would break the batch's transaction, or change the connection for later records. */
const CONNECTION_COMMAND =
  /^(multi|exec|discard|(un)?watch|select|[ps]?(un)?subscribe|monitor|hello|auth|client|reset|quit)$/i;

// ioredis would store undefined as '', an object as '[object Object]' and half a pair as U+FFFD.
const isArgument = (value: unknown): boolean =>
  (typeof value === 'string' && value.isWellFormed()) ||
  typeof value === 'bigint' ||
  value instanceof ExactNumber ||
  (typeof value === 'number' && !Number.isNaN(value)) ||
  Buffer.isBuffer(value);

/** One command or several as a list. Throws a `TypeError` for what Redis would not get unchanged. */
export function commandsFrom(owner: string, made: unknown): readonly RedisCommand[] {
  const commands: unknown[] = Array.isArray(made) && typeof made[0] !== 'string' ? made : [made];
  for (const command of commands) {
    if (!Array.isArray(command) || typeof command[0] !== 'string') {
      throw new TypeError(
        `${owner}: a command is an array such as ['SET', key, value], but got ${describe(command)}.`,
      );
    }
    const name = command[0];
    if (CONNECTION_COMMAND.test(name)) {
      throw new TypeError(`${owner}: ${name} acts on the connection, so a record cannot send it.`);
    }
    const at = command.findIndex((argument) => !isArgument(argument));
    if (at >= 0) {
      const problem =
        typeof command[at] === 'string'
          ? 'has half of a surrogate pair, which UTF-8 cannot hold'
          : `takes a string, a number or a Buffer, but got ${describe(command[at])}`;
      throw new TypeError(
        `${owner}: argument ${at} of ${name}, after ${describe(command[at - 1])}, ${problem}.`,
      );
    }
  }
  return commands as RedisCommand[];
}
