import { Redis } from 'ioredis';
import { batch, pull, run, shard, unbatch } from 'rx-sluice';
import { parseJson, readRedisStream, toRedisStream } from 'rx-sluice/redis';

interface Order {
  customer: string;
  step: number;
}

const url = process.env.REDIS_URL;
if (!url) throw new Error('Set REDIS_URL.');
const redis = new Redis(url);

const orders = [1, 2, 3].flatMap((step) =>
  ['ada', 'bo', 'cy'].map((customer) => ({ customer, step })),
);
const steps: Record<string, number[]> = { ada: [], bo: [], cy: [] };
const callApi = async ({ customer, step }: Order) => steps[customer]?.push(step);

await run(
  pull(orders).pipe(
    batch(),
    toRedisStream(redis, 'orders', { partitions: 2, key: (order) => order.customer }),
  ),
);

// Each process runs one of these.
const work = (partition: number) =>
  run(
    readRedisStream(redis, {
      stream: `orders:${partition}`,
      group: 'billing',
      snapshot: true,
      decode: ({ fields }) => parseJson(fields.data ?? '') as Order,
    }).pipe(
      unbatch(),
      shard((order) => order.customer, callApi, {
        rateLimit: { limit: 100, perMs: 1000, redis, id: 'billing-api' },
      }),
    ),
  );

await Promise.all([work(0), work(1)]);
console.log(steps);
await redis.quit();
