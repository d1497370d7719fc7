// Counts the records of a broker by key, in a store.
import { jetstream } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { Redis } from 'ioredis';
import { shard, start, unbatch } from 'rx-sluice';
import { readJetStream } from 'rx-sluice/nats';
import { readRedisStream, redisState } from 'rx-sluice/redis';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import { setTimeout as wait } from 'node:timers/promises';

const { server, name, file, snapshot } = JSON.parse(process.argv[2]);
const sizes = { batchSize: 20, flushMs: 10 };

function onRedis() {
  const redis = new Redis({ ...server, lazyConnect: true });
  const decode = ({ fields }) => Number(fields.n);
  const options = { ...sizes, stream: name, group: 'g', claimAfterMs: 1000, snapshot, decode };
  return [readRedisStream(redis, options), redisState(redis, name)];
}

async function onJetStream() {
  const connection = await connect({ servers: `${server.host}:${server.port}` });
  const consumer = await jetstream(connection).consumers.get(name, 'c');
  const decode = ({ data }) => Number(data.toString());
  return [readJetStream(consumer, { ...sizes, decode }), sqlState(openSqlite(file), name)];
}

const [source, state] = file ? await onJetStream() : onRedis();

async function count(n, { state }) {
  state.value = (state.value ?? 0) + 1;
  if (n % 20 === 0) await wait(30);
}

const handle = start(
  source.pipe(
    unbatch(),
    shard((n) => n % 7, count, { state }),
  ),
);
process.on('disconnect', () => process.exit(1));
await handle.done;
process.exit(0);
