// Needs a Redis that it may write to: REDIS_URL=redis://… npx tsx docs/examples/redis/orders.ts
import { Redis } from 'ioredis';
import { pull, run } from 'rx-sluice';
import {
  deadLetterStream,
  parseJson,
  readRedisStream,
  toRedis,
  toRedisStream,
} from 'rx-sluice/redis';

interface Order {
  id: number;
  customer: string;
}

if (!process.env.REDIS_URL) throw new Error('Set REDIS_URL.');
const redis = new Redis(process.env.REDIS_URL);

const orders: Order[] = [
  { id: 1, customer: 'a' },
  { id: 2, customer: 'b' },
  { id: 3, customer: 'a' },
];

await run(
  pull([orders]).pipe(
    toRedisStream(redis, 'orders', { key: (order) => order.customer, partitions: 2 }),
  ),
);
await redis.xadd('orders:0', '*', 'data', 'not JSON');

await run(
  readRedisStream(redis, {
    stream: ['orders:0', 'orders:1'],
    group: 'billing',
    snapshot: true,
    decode: ({ fields }) => parseJson(fields.data ?? '') as Order,
    onError: deadLetterStream(redis, 'orders:dead'),
  }).pipe(toRedis(redis, (order) => ['HSET', 'last-order', order.customer, order.id])),
);

console.log(await redis.hmget('last-order', 'a', 'b'), await redis.xlen('orders:dead'));
await redis.quit();

// Prints:
// [ '3', '2' ] 1
