import { randomUUID } from 'node:crypto';
import { SelectQueryNode, type CompiledQuery, type QueryResult } from 'kysely';
import type { Lease } from '../connection.js';

/** One system's way to read a result in pages. */
export interface Portal<Row> {
  readonly open?: () => Promise<void>;
  /** A page of fewer than `fetchSize` rows is the last. */
  readonly fetch: () => Promise<Row[]>;
  /** Ends the result and restores the session, however far `open` came. */
  readonly close: () => Promise<unknown>;
}

export interface Reading<Row> {
  readonly lease: Lease;
  readonly query: CompiledQuery<Row>;
  readonly fetchSize: number;
  /** The connection is in the user's transaction. */
  readonly isTransaction: boolean;
}

// `statement_timeout` stays, since it times each FETCH and not the pauses between them.
const PG_TIMEOUTS = `from pg_settings
  where name in ('idle_in_transaction_session_timeout', 'transaction_timeout')`;

function postgres<Row>({ lease, query, fetchSize, isTransaction }: Reading<Row>): Portal<Row> {
  const cursor = `rx_sluice_${randomUUID().replaceAll('-', '')}`;
  const liftTimeouts = `select set_config(name, '0', true) ${PG_TIMEOUTS}`;
  let before: { name: string; setting: string }[] = [];
  let opening: Promise<void> | undefined;
  async function open(): Promise<void> {
    if (isTransaction) before = await lease.send(`select name, setting ${PG_TIMEOUTS}`);
    // Left alone, the planner takes it that only a tenth of a cursor will be read.
    const begin = isTransaction ? '' : 'begin; set local cursor_tuple_fraction = 1;';
    await lease.send(begin + liftTimeouts);
    await lease.send(`declare ${cursor} no scroll cursor for ${query.sql}`, query.parameters);
  }
  return {
    open: () => (opening = open()),
    fetch: () => lease.send(`fetch ${fetchSize} from ${cursor}`),
    async close() {
      if (!opening) return;
      await Promise.allSettled([opening]);
      // The end of a transaction closes its cursors, and undoes its local settings.
      await lease.send(isTransaction ? `close ${cursor}` : 'commit');
      for (const { name, setting } of before) {
        await lease.send('select set_config($1, $2, true)', [name, setting]);
      }
    },
  };
}

/** The most that these timeouts take on every platform: 24 days. */
const LONGEST_SECONDS = 2_147_483;

/** All that would end a paused result. Each server has only some of them. */
const MYSQL_PATIENCE: Readonly<Record<string, number>> = {
  net_write_timeout: LONGEST_SECONDS,
  wait_timeout: LONGEST_SECONDS,
  max_execution_time: 0,
  max_statement_time: 0,
  idle_transaction_timeout: 0,
  idle_readonly_transaction_timeout: 0,
  idle_write_transaction_timeout: 0,
};

function mysql<Row>(reading: Reading<Row>): Portal<Row> {
  const { lease, fetchSize } = reading;
  const stream = streamed(reading);
  let before: { Variable_name: string; Value: string }[] = [];
  let opening: Promise<void> | undefined;
  let restored: Promise<unknown> | undefined;
  function set(valueOf: (name: string, before: string) => unknown): Promise<unknown> {
    const settings = before.map(
      ({ Variable_name: name, Value }) => `session ${name} = ${Number(valueOf(name, Value))}`,
    );
    return lease.send(settings.length > 0 ? `set ${settings.join()}` : 'do 0');
  }
  const restore = () => (restored ??= set((_name, value) => value));
  async function open(): Promise<void> {
    const names = Object.keys(MYSQL_PATIENCE);
    before = await lease.send('show session variables where variable_name in (?)', [names]);
    await set((name) => MYSQL_PATIENCE[name]);
  }
  return {
    open: () => (opening = open()),
    async fetch() {
      const page = stream.fetch();
      // mysql2 tells a stream nothing of a lost connection, but it fails a statement that is queued
      // behind the stream. That statement's answer also shows that the result came whole.
      if (!restored) restore().catch(lease.fail);
      const rows = await page;
      if (rows.length < fetchSize) await restored;
      return rows;
    },
    async close() {
      await Promise.allSettled([opening]);
      await Promise.all([stream.close(), restore()]);
    },
  };
}

function streamed<Row>({ lease, query, fetchSize }: Reading<Row>): Portal<Row> {
  // SQLite's drivers stream only what is marked as a select, which raw SQL is not.
  const node = SelectQueryNode.is(query.query) ? query.query : SelectQueryNode.createFrom([]);
  const results = lease.connection.streamQuery<Row>({ ...query, query: node }, fetchSize);
  return {
    async fetch() {
      const page: Row[] = [];
      while (page.length < fetchSize) {
        const next: IteratorResult<QueryResult<Row>, unknown> = await results.next();
        if (next.done) break;
        for (const row of next.value.rows) page.push(row);
      }
      return page;
    },
    close: async () => results.return?.(),
  };
}

export const portals = { postgres, mysql, sqlite: streamed };
