import { equal } from 'node:assert/strict';
import { Kysely, PostgresDialect } from 'kysely';
import { aggregate, batch, run, unbatch } from 'rx-sluice';
import { readRedisStream } from 'rx-sluice/redis';
import { sqlState, toSql } from 'rx-sluice/sql';
import { map } from 'rxjs';
import { contendersBy, ENTRIES, load, withClients } from '../loaders/index.js';
import { CONSUMER, GROUP, STREAM } from '../loaders/shared.js';
import { secondsFor } from '../measure.js';

export { prepare } from '../loaders/index.js';

export const title =
  'A Redis stream of 500,000 orders into PostgreSQL: each order, or counts by window';
export const unit = 'records/s';
export const rounds = 5;

/** Ten windows of 1,000 keys each, of which the last stays open. */
const SIZE = ENTRIES / 10;

function countByWindow(redis, pool) {
  const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  const decode = ({ fields }) => JSON.parse(fields.data);
  const options = { stream: STREAM, group: GROUP, consumer: CONSUMER, snapshot: true, decode };
  return run(
    readRedisStream(redis, options).pipe(
      unbatch(),
      aggregate({
        key: (order) => order.customer.slice(-3),
        time: (order) => order.entry,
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
}

export const contenders = {
  'windowed, exactly once': contendersBy(async ({ input, pool }) => {
    await pool.query(`drop table if exists counts, rx_sluice_state_entries, rx_sluice_state_ids;
      create table counts (key text, start integer, count integer)`);
    const seconds = await withClients(input, (...clients) =>
      secondsFor(() => countByWindow(...clients)),
    );
    const { rows } = await pool.query('select sum(count)::int as total from counts');
    equal(rows[0].total, ENTRIES - SIZE);
    return ENTRIES / seconds;
  })['rx-sluice'],
  stateless: contendersBy(async ({ name, input }) => ENTRIES / (await load(name, input)))[
    'rx-sluice'
  ],
};

export const ratios = [{ of: 'windowed, exactly once', to: 'stateless', atLeast: 0.7 }];
