import { equal } from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { aggregate, batch, run, unbatch } from 'rx-sluice';
import { readKafka } from 'rx-sluice/kafka';
import { sqlState, toSql } from 'rx-sluice/sql';
import { map, tap } from 'rxjs';
import { createTopic, newConsumer, serveOrders, TOPIC } from '../kafka.js';

const MESSAGES = Number(process.env.MESSAGES ?? 3_000_000);
/** Ten windows of 1,000 keys each, of which the last stays open. */
const SIZE = MESSAGES / 10;
const COUNTED = MESSAGES - SIZE;

export const title =
  "A topic's messages counted by key and window, exactly once, from the first message on";
export const unit = 'messages/s';
export const rounds = 3;

export async function prepare() {
  const { startPostgres } = await import('../../support/servers/index.js');
  const { program } = await import('../../support/servers/programs.js');
  const { CLASSPATH } = (await program('kafka-streams')).env;
  const [kafka, postgres] = [
    await serveOrders(MESSAGES, SIZE),
    await startPostgres({ fsync: true }),
  ];
  return {
    input: { ...kafka.input, postgres: postgres.config, CLASSPATH },
    dispose: () => Promise.all([kafka.dispose(), postgres.stop()]),
  };
}

async function countInPostgres(input) {
  const pool = new pg.Pool(input.postgres);
  const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  await pool.query(`drop table if exists counts, rx_sluice_state_entries, rx_sluice_state_ids;
    create table counts (key text, start bigint, count integer)`);
  const decode = ({ key, timestamp }) => ({ key: key.toString(), timestamp });
  let began;
  await run(
    readKafka(newConsumer(input), { topic: TOPIC, snapshot: true, decode }).pipe(
      tap(() => (began ??= performance.now())),
      unbatch(),
      aggregate({
        key: ({ key }) => key,
        time: ({ timestamp }) => timestamp,
        window: { sizeMs: SIZE },
        graceMs: 0,
        initial: () => 0,
        reduce: (count) => count + 1,
      }),
      map(({ key, start, value }) => ({ key, start, count: value })),
      batch(),
      toSql(db, 'counts'),
    ),
    { state: sqlState(db, 'counts') },
  );
  const seconds = (performance.now() - began) / 1000;
  equal((await pool.query('select sum(count)::int as total from counts')).rows[0].total, COUNTED);
  await db.destroy();
  return MESSAGES / seconds;
}

const countInStreams = (store) => async (input) => {
  const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-streams-'));
  const source = fileURLToPath(new URL('../WindowedCount.java', import.meta.url));
  const args = [
    input.address,
    TOPIC,
    await createTopic(input),
    dir,
    store,
    SIZE,
    MESSAGES,
    COUNTED,
  ];
  const env = { ...process.env, CLASSPATH: input.CLASSPATH };
  const quiet = '-Dorg.slf4j.simpleLogger.defaultLogLevel=error';
  try {
    const { stdout } = await promisify(execFile)('java', [quiet, source, ...args.map(String)], {
      env,
    });
    return MESSAGES / Number(stdout);
  } finally {
    rmSync(dir, { recursive: true });
  }
};

export const contenders = {
  'rx-sluice, PostgreSQL': countInPostgres,
  'Kafka Streams, RocksDB': countInStreams('rocksDB'),
  'Kafka Streams, in memory': countInStreams('in_memory'),
};

export const ratios = [
  { of: 'rx-sluice, PostgreSQL', to: 'Kafka Streams, RocksDB', atLeast: 1 },
  { of: 'rx-sluice, PostgreSQL', to: 'Kafka Streams, in memory' },
];
