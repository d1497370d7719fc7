// One worker's process. It drains on SIGTERM, and answers any message with its memory and its troubles.
import { Connection, Consumer } from '@platformatic/kafka';
import { Redis } from 'ioredis';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { start } from 'rx-sluice';
import { pipelines } from './pipelines.js';

const settings = JSON.parse(process.argv[2]);
const { links, name } = settings;
const orphaned = () => process.exit(1);
process.on('disconnect', orphaned);

// A broker tells clients its own address, so the proxy has to be put in at each connection.
const { connect } = Connection.prototype;
Connection.prototype.connect = function (_host, _port, ...rest) {
  return connect.call(this, links.kafka.host, links.kafka.port, ...rest);
};

const kafka = new Consumer({ clientId: 'soak', groupId: 'soak', bootstrapBrokers: [links.kafka] });
const redis = new Redis({ ...links.redis, lazyConnect: true });
const pool = new pg.Pool({ ...links.sink, application_name: name }).on('error', () => undefined);
const db = new Kysely({ dialect: new PostgresDialect({ pool }) });

const runs = pipelines({ kafka, redis, source: links.source, db }, settings).map((one) => {
  const say = (text) => console.log(`${one.name}: ${text}`);
  const log = { debug: say, info: say, warn: say, error: say };
  return [one.name, start(one.pipeline, { name: one.name, state: one.state, log })];
});

process.on('SIGTERM', () => {
  for (const [, run] of runs) run.drain({ timeoutMs: settings.stallMs }).catch(() => undefined);
});
process.on('message', (question) => {
  if (question === 'stats') {
    process.send(Object.fromEntries(runs.map(([one, run]) => [one, run.stats()])));
    return;
  }
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  process.send({ live: (heapUsed + external) / 2 ** 20, resident: rss / 2 ** 20 });
});
process.send('started');

await Promise.all(runs.map(([, run]) => run.done));
await db.destroy();
// With no call of `exit`, anything that a run left open would keep the process alive.
process.off('disconnect', orphaned).disconnect();
