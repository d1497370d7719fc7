// Redis, through ioredis: streams, commands, dead letters, state and a broker for workflows.
export { readRedisStream } from '../../sources/redis-stream.js';

export { deadLetterStream } from '../../sinks/redis-dead-letter.js';
export { toRedisStream } from '../../sinks/redis-stream.js';
export { toRedis } from '../../sinks/redis.js';

export { parseJson } from '../io/json/parse-json.js';
export type { RedisClient } from '../systems/redis/client.js';
export type { RedisArgument, RedisCommand } from '../systems/redis/commands.js';
export type { StreamEntry } from '../systems/redis/entries.js';
export { EntryError, RedisConnectionError } from '../systems/redis/errors.js';
export type {
  DeadLetterStreamOptions,
  DecodeOption,
  ReadRedisStreamOptions,
  ToRedisStreamOptions,
} from '../systems/redis/options.js';
export { redisState } from '../systems/redis/state.js';

export type { BrokerOptions } from '../apps/workflow/brokers/options.js';
export { redisBroker } from '../apps/workflow/brokers/redis.js';
