// A service or a worker as a process of its own. A service takes calls from its parent. A worker
// tells its parent of each job, and goes on with it when it has the answer.
import { EventEmitter, once } from 'node:events';
import { createWorkflowService, createWorkflowWorker } from 'rx-sluice/workflow';

const { role, system, address, name, postgres } = JSON.parse(process.argv[2]);
const ignore = () => undefined;
process.on('disconnect', () => process.exit());

async function openBroker(options) {
  if (system === 'Redis') {
    const { default: Redis } = await import('ioredis');
    const { redisBroker } = await import('rx-sluice/redis');
    return redisBroker(new Redis(address).on('error', ignore), options);
  }
  const { connect } = await import('@nats-io/transport-node');
  const { natsBroker } = await import('rx-sluice/nats');
  const patience = { maxReconnectAttempts: -1, reconnectTimeWait: 50, waitOnFirstConnect: true };
  const connection = await connect({ servers: `${address.host}:${address.port}`, ...patience });
  return natsBroker(connection, options);
}

async function serve(settings) {
  const { Kysely, PostgresDialect } = await import('kysely');
  const { default: pg } = await import('pg');
  const pool = new pg.Pool(postgres).on('error', ignore);
  const database = new Kysely({ dialect: new PostgresDialect({ pool }) });
  const service = await createWorkflowService({ ...settings, database, deadAfterMs: 1500 });
  process.on('message', async ({ id, method, args }) => {
    process.send({ id, value: await service[method](...args) });
  });
  return service;
}

function work(settings) {
  const answers = new EventEmitter();
  process.on('message', ({ job }) => answers.emit(job));
  function checkIn({ jobId, attempt }) {
    const job = `${jobId} ${attempt}`;
    process.send({ job });
    return once(answers, job);
  }
  const actors = {
    async each(items, context) {
      for (const item of items) await context.emit('item', item);
      await checkIn(context);
    },
    async square(n, context) {
      await checkIn(context);
      if (n % 5 === 0 && context.attempt === 1) throw new Error('The first attempt fails.');
      return n * n;
    },
    async gather(input, context) {
      await checkIn(context);
      return Object.values(input)[0];
    },
  };
  return createWorkflowWorker({ ...settings, actors, concurrency: 4 });
}

const settings = { broker: await openBroker({ name, claimAfterMs: 400 }), beatMs: 300 };
const { done } = await (role === 'service' ? serve(settings) : work(settings));
process.send({ id: 'ready' });
await done;
