// Redis, through ioredis: streams, commands, dead letters, state and a broker for workflows.
export type { StreamEntry } from '../../sources/redis/entry.js';
export type { DecodeOption, ReadRedisStreamOptions } from '../../sources/redis/options.js';
export { readRedisStream } from '../../sources/redis/read-redis-stream.js';

export { deadLetterStream, type DeadLetterStreamOptions } from '../../sinks/redis-dead-letter.js';
export { toRedisStream, type ToRedisStreamOptions } from '../../sinks/redis-stream.js';
export { toRedis } from '../../sinks/redis.js';

export type { RedisClient } from '../systems/redis/client.js';
export type { RedisArgument, RedisCommand } from '../systems/redis/commands.js';
export { EntryError, RedisConnectionError } from '../systems/redis/errors.js';
export { redisState } from '../systems/redis/state.js';

export type { BrokerOptions } from '../apps/workflow/brokers/options.js';
export { redisBroker } from '../apps/workflow/brokers/redis.js';
