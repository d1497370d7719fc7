import { toRedis } from '../../../../../sinks/redis.js';
import { describe } from '../../../../base/options.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import { isInternal } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { toJson } from '../../../../io/json/to-json.js';
import type { RedisArgument, RedisCommand } from '../../../../systems/redis/commands.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { argumentOf } from './arguments.js';
import { redisOf, type RedisServer } from './client.js';
import type { WriteOptions } from './options.js';

export async function planWrite(options: WriteOptions, context: BlockContext): Promise<WriterPlan> {
  const { command } = options;
  const connect = redisOf(options.connection, context);
  const key = await compileExpression(options.key, context, ['key', 'expression']);
  const commandFor = (record: JobRecord): RedisCommand => [
    command,
    argumentOf(key.one(record), 'the key'),
    ...argumentsFor(command, record),
  ];
  let server: RedisServer;
  return {
    open: async () => (server = await connect()),
    write: (settings) =>
      toRedis<JobRecord[]>(server.client, commandFor, {
        ...settings,
        timeoutMs: settings.timeoutMs ?? server.timeoutMs,
      }),
  };
}

function argumentsFor(command: WriteOptions['command'], record: JobRecord): RedisArgument[] {
  const fields = Object.entries(record).filter(([name]) => !isInternal(name));
  if (command === 'SET') return [toJson(Object.fromEntries(fields))];
  const pairs = fields.flatMap(([name, value]) => {
    if (value === null || value === undefined) return [];
    const argument = argumentOf(value, `the field ${describe(name)}`);
    // The score goes first. In DataYoga only a field's name could be that.
    return command === 'ZADD' && Number.isNaN(Number(name)) ? [argument, name] : [name, argument];
  });
  return command === 'XADD' ? ['*', ...pairs] : pairs;
}
