// Sums each meter's readings by the minute. Run as many of these as the topic has partitions.
import { Consumer } from '@platformatic/kafka';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { aggregate, batch, start, unbatch } from 'rx-sluice';
import { parseJson, readKafka } from 'rx-sluice/kafka';
import { sqlState, toSql } from 'rx-sluice/sql';
import { map } from 'rxjs';

interface Reading {
  meter: string;
  at: number;
  watts: number;
}

interface Tables {
  minutes: { meter: string; minute: Date; watts: number; process: number };
}

const { KAFKA_BROKERS = '', DATABASE_URL } = process.env;
const pool = new pg.Pool({ connectionString: DATABASE_URL });
const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
const consumer = new Consumer({
  clientId: 'totals',
  groupId: 'totals',
  bootstrapBrokers: KAFKA_BROKERS.split(','),
});

const totals = start(
  readKafka(consumer, {
    topic: 'readings',
    sessionMs: 6000,
    decode: ({ value }) => parseJson(String(value)) as Reading,
  }).pipe(
    unbatch(),
    aggregate({
      key: (reading) => reading.meter,
      time: (reading) => reading.at,
      window: { sizeMs: 60_000 },
      graceMs: 5_000,
      initial: () => 0,
      reduce: (sum, reading) => sum + reading.watts,
    }),
    map(({ key, start, value }) => ({
      meter: key,
      minute: new Date(start),
      watts: value,
      process: process.pid,
    })),
    batch(),
    toSql(db, 'minutes'),
  ),
  { state: sqlState(db, 'totals') },
);
process.once('SIGTERM', () => void totals.drain());
await totals.done.finally(() => db.destroy());
