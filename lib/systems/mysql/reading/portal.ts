import type { CompiledQuery } from 'kysely';
import { within } from '../../sql/portal.js';
import type { Portal, PortalSetup, ReadDialect } from '../../sql/portal.js';
import type { Select, Session } from '../../sql/portal.js';
import { streamPortal } from '../../sql/reading/stream.js';
import { comparisonsFor } from './comparisons.js';
import { operandsFor } from './operands.js';
import { planFor } from './plan.js';
import { ExactResult } from './result.js';
import { writersFor } from './writers.js';

export const reading: ReadDialect = { portalFor, selectFor, comparisonsFor, writersFor };

/** The most that these timeouts take on every platform: 24 days. */
const LONGEST_SECONDS = 2_147_483;

/** All that would end a paused result. Each server has only some of them. */
const PATIENCE: Readonly<Record<string, number>> = {
  net_write_timeout: LONGEST_SECONDS,
  wait_timeout: LONGEST_SECONDS,
  max_execution_time: 0,
  max_statement_time: 0,
  idle_transaction_timeout: 0,
  idle_readonly_transaction_timeout: 0,
  idle_write_transaction_timeout: 0,
};

function portalFor<Row>(setup: PortalSetup<Row>): Portal<Row> {
  const { send, fail, query, form } = setup;
  let stream: Portal<Row> | undefined;
  let result: ExactResult;
  let before: { Variable_name: string; Value: string }[] = [];
  let restored: Promise<unknown> | undefined;
  function set(valueOf: (name: string, before: string) => unknown): Promise<unknown> {
    const settings = before.map(
      ({ Variable_name: name, Value }) => `session ${name} = ${Number(valueOf(name, Value))}`,
    );
    return send(settings.length > 0 ? `set ${settings.join()}` : 'do 0');
  }
  const restore = () => (restored ??= set((_name, value) => value));
  return {
    isStream: true,
    async open() {
      const plan = await planFor(setup, query);
      result = await ExactResult.of(setup, plan, form);
      stream = streamPortal({ ...setup, query: { ...query, sql: plan.sql } });
      const names = Object.keys(PATIENCE);
      before = await send('show session variables where variable_name in (?)', [names]);
      await set((name) => PATIENCE[name]);
    },
    async fetch(size) {
      let isLast = false as boolean;
      const page = result.read(async () => {
        const fetched = await (stream as Portal<Row>).fetch(size);
        isLast = fetched.isLast;
        return fetched.rows;
      });
      // mysql2 tells a stream nothing of a lost connection, but it fails a statement that is queued
      // behind the stream. That statement's answer also shows that the result came whole.
      if (!restored) restore().catch(fail);
      const rows = await page;
      if (isLast) await restored;
      return { rows, isLast };
    },
    columns: () => result.columns,
    close: () => Promise.all([stream?.close(), restore()]),
  };
}

async function selectFor<Row>(
  first: Session,
  sample: CompiledQuery<Row>,
  isReadOnly: boolean,
): Promise<Select<Row>> {
  const plan = await planFor(first, sample);
  const operands = await operandsFor(first, sample.sql);
  const select: Select<Row> = async (session, parameters) =>
    (await ExactResult.of(session, plan, 'plain')).read(() =>
      session.send(plan.sql, operands(parameters)),
    );
  if (!isReadOnly) return select;
  return (session, parameters) =>
    within(session, 'start transaction read only', () => select(session, parameters));
}
