// What each worker runs. An option is set only if it is required, or if a comment gives the reason.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { aggregate, batch, dedupe, join, parallel, shard, unbatch } from 'rx-sluice';
import { toCsv, toJsonLines } from 'rx-sluice/files';
import { readKafka } from 'rx-sluice/kafka';
import { readPostgresChanges } from 'rx-sluice/postgres';
import { readRedisStream, redisState } from 'rx-sluice/redis';
import { deadLetterTable, sqlState, toSql } from 'rx-sluice/sql';
import { bufferCount, bufferTime, concatMap, filter, map, mergeMap } from 'rxjs';
import { TIMES } from './records.js';

const keyOf = ({ key }) => key;
const timeOf = ({ at }) => at;
const isValid = ({ kind }) => kind !== 'void';

/** Some calls wait, so that calls finish out of order. */
async function lookUp(record) {
  if (record.id % 7 === 0) await nextTurn();
  return record;
}

async function check(record, { attempt }) {
  if (record.kind === 'poison' || (record.kind === 'flaky' && attempt < 3)) {
    throw new Error(`record ${record.id} is ${record.kind}`);
  }
  return lookUp(record);
}

/** It has no guard of its own against a record that comes twice or out of order. */
async function addUp(record, { state }) {
  const { id, key, cents, kind } = await lookUp(record);
  const { last = null, total = 0 } = state.value ?? {};
  state.value = kind === 'last' ? undefined : { last: id, total: total + cents };
  return { id, key, previous: last, total: total + cents };
}

/** Gives each pipeline with its store. */
export function pipelines({ kafka, redis, source, db }, { index, dir, patienceMs }) {
  // The defaults would have the soak wait up to a minute for each dead or frozen worker.
  const [sessionMs, claimAfterMs, timeoutMs] = [patienceMs, patienceMs, 3 * patienceMs];
  // The feeder may pause for any time, and the topics' times with it.
  const clock = { graceMs: TIMES.graceMs, idleMs: null };
  // The audit deletes finished files, which bounds the disk.
  const series = { rollMs: 1000 };

  const topic = (name, group) =>
    readKafka(kafka, { topic: name, group, sessionMs, decode: ({ value }) => JSON.parse(value) });
  const orders = (group) => topic('orders', group).pipe(unbatch(), filter(isValid));
  const entries = { group: 'soak', claimAfterMs, decode: ({ fields }) => JSON.parse(fields.data) };
  const onError = deadLetterTable(db, 'dead_letters');

  const all = {
    totals: orders('totals').pipe(
      filter(({ kind }) => kind !== 'end'),
      shard(keyOf, addUp, { state: sqlState(db, 'totals') }),
      batch(),
      toSql(db, 'totals'),
    ),

    windows: orders('windows').pipe(
      mergeMap(lookUp, 32),
      aggregate({
        ...clock,
        key: keyOf,
        time: timeOf,
        window: { sizeMs: TIMES.sizeMs },
        initial: () => ({ count: 0, total: 0, most: 0 }),
        reduce: ({ count, total, most }, { cents }) => ({
          count: count + 1,
          total: total + cents,
          most: Math.max(most, cents),
        }),
      }),
      map(({ key, start, end, value }) => ({ key, start, until: end, ...value })),
      bufferCount(500),
      toSql(db, 'windows'),
    ),

    sessions: orders('sessions').pipe(
      aggregate({
        ...clock,
        key: keyOf,
        time: timeOf,
        window: { gapMs: TIMES.gapMs },
        initial: () => ({ count: 0, digest: 0 }),
        reduce: ({ count, digest }, { cents }) => ({
          count: count + 1,
          digest: (31 * digest + cents) % 1_000_003,
        }),
      }),
      map(({ key, start, end, value }) => ({ key, start, until: end, ...value })),
      batch(),
      toCsv(`${dir}/sessions-${index}.csv`, series),
    ),

    pairs: join(orders('pairs'), topic('payments', 'pairs').pipe(unbatch()), {
      ...clock,
      key: [keyOf, keyOf],
      time: [timeOf, timeOf],
      withinMs: TIMES.withinMs,
      keep: 'all',
    }).pipe(
      map(({ left, right }) => ({
        order_id: left?.id ?? null,
        payment_id: right?.id ?? null,
        key: (left ?? right).key,
        cents: left?.cents ?? null,
        paid: right?.cents ?? null,
      })),
      batch(),
      toSql(db, 'pairs'),
    ),

    clicks: readRedisStream(redis, { ...entries, stream: `clicks:${index}` }).pipe(
      unbatch(),
      dedupe({ id: ({ id }) => id, ttlMs: 3_600_000 }),
      concatMap(lookUp),
      shard(keyOf, addUp, { state: redisState(redis, `clicks-${index}`) }),
      batch(),
      toJsonLines(`${dir}/clicks-${index}.jsonl`, series),
    ),

    tasks: readRedisStream(redis, { ...entries, stream: 'tasks', name: 'garbled', onError }).pipe(
      unbatch(),
      parallel(check, { name: 'poison', retry: { attempts: 3, delayMs: 5 }, onError }),
      map(({ id, cents, kind }) => ({ id, cents: kind === 'refused' ? -cents : cents })),
      bufferTime(50, null, 1000),
      toSql(db, 'tasks', { name: 'refused', onError }),
    ),

    history: readPostgresChanges(source, { slot: 'soak', tables: ['accounts'], timeoutMs }).pipe(
      unbatch(),
      map(({ op, row }) =>
        op === 'delete' ? { id: -row.key, key: row.key, cents: 0, kind: 'last' } : row,
      ),
      shard(keyOf, addUp, { state: sqlState(db, 'history') }),
      batch(),
      toSql(db, 'history'),
    ),
  };
  return Object.entries(all).map(([name, pipeline]) => ({
    name,
    pipeline,
    state: name === 'clicks' ? redisState(redis, `clicks-${index}`) : sqlState(db, name),
  }));
}
