// Reads a stream through stock operators alone. Its parent is the store, and answers each write.
import { EventEmitter, once } from 'node:events';
import { setTimeout as wait } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { start } from 'rx-sluice';
import { readRedisStream } from 'rx-sluice/redis';
import { bufferCount, bufferTime, concatMap, filter, groupBy, merge } from 'rxjs';
import { mergeAll, mergeMap, noop, share, tap } from 'rxjs';

const { host, port, shape } = JSON.parse(process.argv[2]);
const redis = new Redis({ host, port, lazyConnect: true });
const answers = new EventEmitter();
let writes = 0;

const saveTo = (table) => (orders) => {
  const write = String(writes++);
  process.send({ write, table, orders: [orders].flat() });
  return once(answers, write);
};

const taxed = readRedisStream(redis, {
  stream: 's',
  group: 'g',
  consumer: 'me',
  snapshot: true,
  batchSize: 70,
  decode: ({ fields }) => Number(fields.n),
}).pipe(
  mergeAll(),
  filter((id) => id % 10 !== 0),
  tap(noop),
  mergeMap((id) => wait(1 + (id % 3), { id, tax: id / 5 }), 32),
);

const shapes = {
  bufferCount: () => taxed.pipe(bufferCount(500), concatMap(saveTo('orders'))),
  bufferTime: () => taxed.pipe(bufferTime(25), concatMap(saveTo('orders'))),
  groupBy: () =>
    taxed.pipe(
      groupBy(({ id }) => id % 17),
      mergeMap((group) => group.pipe(concatMap(saveTo('orders')))),
    ),
  share() {
    const shared = taxed.pipe(share());
    return merge(
      shared.pipe(mergeMap(saveTo('orders'), 32)),
      shared.pipe(bufferTime(40), concatMap(saveTo('archive'))),
    );
  },
};

const handle = start(shapes[shape]());
process.on('message', (write) => answers.emit(write)).on('disconnect', handle.abort);

await handle.done;
redis.disconnect();
process.disconnect();
