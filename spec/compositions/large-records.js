// Takes 200 records of 1 MB through the case that is named. Run it with a small heap.
import { mkdirSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as sluice from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { receiveHttp } from 'rx-sluice/http';
import { defineBlock, loadJob, z } from 'rx-sluice/job';
import { bufferTime, concatMap, groupBy, map, mergeAll, mergeMap, pipe } from 'rxjs';

const { batch, iterate, parallel, queue, run, sequential, shard, sink, unbatch, workers } = sluice;
const [name, dir] = process.argv.slice(2);
const COUNT = 200;

// Each string is flat, distinct and on the heap.
let made = 0;
const recordOf = (id) => (made++, { id, text: Buffer.alloc(1_000_000, `${id} `).toString() });
const source = connectorSource('large', {}, ({ wanted }) => ({
  async *read() {
    for (let id = 0; id < COUNT;) {
      yield {
        records: Array.from({ length: Math.min(wanted(), COUNT - id) }, () => recordOf(id++)),
      };
    }
  },
  ack: () => undefined,
}));
const single = sluice.pull(function* () {
  for (let id = 0; id < COUNT; id++) yield recordOf(id);
});

let arrived = 0;
/** It stalls at first, so that every stage before it fills up. */
async function write(item) {
  for (let before; arrived === 0 && before !== made; await sleep(700)) before = made;
  arrived += [item].flat().length;
}

const copy = async (record) => structuredClone(record);
const key = ({ id }) => id % 20;
const step = 'data:text/javascript,export default (record) => record';
const stages = {
  sequential: () => sequential(copy),
  parallel: () => parallel(copy),
  shard: () => shard(key, copy),
  lockstep: () => sluice.lockstep(copy),
  queue: () => queue(),
  rateLimit: () => sluice.rateLimit({ limit: 1000, perMs: 1000, key }),
  workers: () => workers(step, { count: 2 }),
  keyedWorkers: () => workers(step, { count: 2, key }),
  scheduled: () =>
    pipe(
      batch(),
      sluice.scheduled(sluice.createScheduler({ partitions: 2 }), (part) => part),
      unbatch(),
    ),
  distribute: () => sluice.distribute(() => sequential(copy), { workers: 3 }),
  route: () =>
    sluice.route([
      [({ id }) => id % 2 === 0, sequential(copy)],
      [() => true, sequential(copy)],
    ]),
  broadcast: () =>
    sluice.broadcast([
      sequential(copy),
      pipe(
        sequential(copy),
        mergeMap(() => []),
      ),
    ]),
  batch: () => pipe(batch({ key }), unbatch()),
  mergeMap: () => mergeMap(copy),
  concatMap: () => concatMap(copy),
  bufferTime: () => pipe(bufferTime(50), mergeAll()),
  groupBy: () =>
    pipe(
      groupBy(key),
      mergeMap((group) => group.pipe(concatMap(copy))),
    ),
};

async function job(more) {
  const block = (name, kind, plan) =>
    defineBlock({ name, kind, summary: name, options: z.strictObject({}), plan: () => plan });
  const blocks = [
    block('test.read', 'source', { read: () => source }),
    block('test.write', 'writer', { write: (options) => sink(write, options) }),
  ];
  const add = (field, options) => ({
    uses: 'add_field',
    with: { field, language: 'jmespath', expression: 'id' },
    ...options,
  });
  const steps = [
    add('a'),
    add('b', more),
    add('c'),
    add('d', { concurrency: 4 }),
    { uses: 'test.write' },
  ];
  mkdirSync(join(dir, 'jobs'));
  writeFileSync(join(dir, 'connections.dy.yaml'), '');
  writeFileSync(
    join(dir, 'jobs/large.dy.yaml'),
    JSON.stringify({ input: { uses: 'test.read' }, steps }),
  );
  await (
    await (await loadJob('large', { dir, blocks })).start()
  ).done;
}

/** Each record has a sender of its own, and is many small objects, which weigh more than their JSON. */
async function senders() {
  const body = Buffer.from(
    JSON.stringify({ rows: Array.from({ length: 40_000 }, (_, id) => ({ id, at: [id] })) }),
  );
  const post = (url) =>
    new Promise((resolve, reject) => {
      request(url, { method: 'POST' }, (response) => resolve(response.resume().statusCode))
        .on('error', reject)
        .end(body);
    });
  const send = async (url) => {
    while ((await post(url)) !== 200) await sleep(500);
  };
  const onListening = ({ url }) =>
    Promise.all(Array.from({ length: COUNT }, () => send(url))).then(() => handle.drain());
  const handle = sluice.start(receiveHttp({ port: 0, onListening }).pipe(sink(write)));
  await handle.done;
}

const chain = ['shard', 'queue', 'batch', 'concatMap', 'workers', 'route', 'sequential'];
const others = {
  iterate: async () => {
    for await (const records of iterate(source)) await write(records);
  },
  chain: () =>
    run(
      source.pipe(
        unbatch(),
        ...chain.map((one) => stages[one]()),
        map((one) => one),
        sink(write),
      ),
    ),
  job: () => job({}),
  threads: () => job({ threads: 2 }),
  senders,
};

await (others[name]?.() ?? run(single.pipe(stages[name](), sink(write))));
console.log(arrived);
