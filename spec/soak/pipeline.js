import {
  acknowledge,
  batch,
  memoryState,
  parallel,
  route,
  shard,
  unbatch,
  workers,
} from 'rx-sluice';
import { readJetStream } from 'rx-sluice/nats';
import { readRedisStream } from 'rx-sluice/redis';
import { deadLetterTable, sqlState, toSql } from 'rx-sluice/sql';
import { filter, identity, map, merge } from 'rxjs';
import { GROUP } from './records.js';
import { check, latest, look, total } from './steps.js';

const keyOf = ({ key }) => key;
const takes = (branch) => (record) => record.branch === branch;

export function pipeline({ redis, jetStreamConsumer, db }, { name, patienceMs, breakAcks }) {
  const onError = deadLetterTable(db, 'dead_letters');
  // A store would put off even these acknowledgements until its commit.
  const state = breakAcks ? memoryState({ maxKeys: 1e6 }) : sqlState(db, 'totals');
  const reading = { name: 'read', flushMs: 100, onError };
  const fromRedis = { ...reading, group: GROUP, decode: ({ fields }) => JSON.parse(fields.data) };

  return merge(
    readRedisStream(redis, { ...fromRedis, stream: name, consumer: name }),
    readRedisStream(redis, { ...fromRedis, stream: 'shared', claimAfterMs: patienceMs }),
    readJetStream(jetStreamConsumer, { ...reading, decode: ({ data }) => JSON.parse(data) }),
  ).pipe(
    breakAcks ? acknowledge() : identity,
    unbatch(),
    filter(({ kind }) => kind !== 'void'),
    parallel(look, { concurrency: 64, ordered: true }),
    shard(keyOf, check, { concurrency: 64, retry: { attempts: 3, delayMs: 5 }, onError }),
    route([
      [takes('total'), shard(keyOf, total, { concurrency: 256, state })],
      [takes('worker'), workers(import.meta.resolve('./steps.js'), { count: 2, key: keyOf })],
      [takes('plain'), map(latest)],
    ]),
    batch({ size: 1000, maxWaitMs: 200 }),
    // The ledger has no key, so that it shows duplicates.
    toSql(db, 'ledger', { name: 'ledger', row: ({ id, kind }) => ({ id, kind }), onError }),
    toSql(db, 'accounts', {
      row: ({ key, version, value }) => ({ key, version, value }),
      upsertOn: ['key'],
      versionColumn: 'version',
    }),
  );
}
