// A service with clients of its own. It is compiled as CommonJS and as an ES module, in a project
// that has installed the package. Each order goes from Redis to PostgreSQL, MySQL and then NATS.
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import type { EventHubConsumerClient } from '@azure/event-hubs';
import Redis from 'ioredis';
import { Kysely, MysqlDialect, PostgresDialect, sql } from 'kysely';
import { createPool } from 'mysql2';
import { Pool } from 'pg';
import { batch, iterate, parallel, pull, run, unbatch } from 'rx-sluice';
import { readEventHub } from 'rx-sluice/event-hubs';
import { defineBlock, eachRecord, z } from 'rx-sluice/job';
import { readJetStream, toJetStream } from 'rx-sluice/nats';
import { readRedisStream, toRedisStream } from 'rx-sluice/redis';
import { openSqlite, readSql, toSql } from 'rx-sluice/sql';
import { createWorkflowService } from 'rx-sluice/workflow';
import { filter, map, type Observable } from 'rxjs';

type Order = { id: number; item: string };
type Shop = { orders: Order };

async function moveOrders(servers: Record<string, { host: string; port: number }>) {
  const redis = new Redis({ ...servers.redis, keyPrefix: 'shop:' });
  const postgres = new Kysely<Shop>({
    dialect: new PostgresDialect({ pool: new Pool(servers.postgres) }),
  });
  const mysql = new Kysely<Shop>({
    dialect: new MysqlDialect({ pool: createPool(servers.mysql) }),
  });
  const nats = await connect({ servers: `${servers.nats.host}:${servers.nats.port}` });
  const manager = await jetstreamManager(nats);
  await manager.streams.add({ name: 'orders', subjects: ['orders'] });
  await manager.consumers.add('orders', { durable_name: 'shop', ack_policy: 'explicit' });
  const js = jetstream(nats);
  for (const db of [postgres, mysql]) {
    await sql`create table orders (id integer primary key, item text)`.execute(db);
  }

  const orders = ['bolt', '', 'nut'].map((item, id) => ({ id, item }));
  await run(pull([orders]).pipe(toRedisStream(redis, 'orders')));
  const received: Observable<Order> = readRedisStream(redis, {
    stream: 'orders',
    group: 'shop',
    consumer: 'one',
    snapshot: true,
    decode: ({ fields }) => JSON.parse(fields.data) as Order,
  }).pipe(
    unbatch(),
    filter(({ item }) => item !== ''),
    parallel(async (order) => order),
    map(({ id, item }) => ({ id, item: item.toUpperCase() })),
  );
  await run(received.pipe(batch({ size: 10 }), toSql(postgres, 'orders', { upsertOn: ['id'] })));
  const stored = (db: Kysely<Shop>) => readSql(db, db.selectFrom('orders').selectAll());
  await run(stored(postgres).pipe(toSql(mysql, 'orders', { upsertOn: ['id'] })));
  await run(stored(mysql).pipe(toJetStream(js, { subject: 'orders' })));

  const items: string[] = [];
  const messages = readJetStream(await js.consumers.get('orders', 'shop'), { batchSize: 2 });
  for await (const some of iterate(messages)) {
    items.push(...some.map(({ data }) => (JSON.parse(data.toString()) as Order).item));
    break;
  }
  const [pending] = (await redis.call('xpending', 'orders', 'shop')) as [number];

  const workflows = await createWorkflowService({ actors: { echo: String }, database: postgres });
  await workflows.register({ name: 'echo', vertices: { echo: { actor: 'echo' } } });
  const { status } = await workflows.wait((await workflows.start('echo', 1)).id);
  await workflows.close();

  redis.disconnect();
  await Promise.all([postgres.destroy(), mysql.destroy(), nats.close()]);
  return { items, pending, status };
}

/** Never called. An expected error shows that a type was found, and is not `any`. */
export function onlyCompiled(hub: EventHubConsumerClient) {
  const db: Kysely<Shop> = openSqlite<Shop>(':memory:');
  // @ts-expect-error: no such table
  toSql(db, 'order');
  // @ts-expect-error: it emits batches
  readEventHub(hub) satisfies Observable<Order>;
  return defineBlock({
    name: 'mask',
    kind: 'transform',
    summary: 'Hides a field.',
    options: z.strictObject({ field: z.string() }),
    plan(options) {
      // @ts-expect-error: it is text
      options.field satisfies number;
      return { transform: eachRecord((record) => ({ ...record, [options.field]: '*' })) };
    },
  });
}

void moveOrders(JSON.parse(process.argv[2])).then((result) => console.log(JSON.stringify(result)));
