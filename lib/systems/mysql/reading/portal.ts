import { sql } from 'kysely';
import type { Portal, PortalSetup, ReadDialect } from '../../sql/reading/portal.js';
import { streamPortal } from '../../sql/reading/stream.js';

export const reading: ReadDialect = {
  portalFor,
  // Numbers and times have no character set, and unlike bytes they yield to any collation.
  spell: (value) => sql`case
    when charset(${value}) <> 'binary' then concat('text:', cast(${value} as char))
    when coercibility(${value}) <= 3 then concat('hex:', cast(hex(${value}) as char))
    when ${value} = concat(${value}) then concat('number:', cast(${value} as char)) end`,
};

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
  const { send, fail, fetchSize } = setup;
  const stream = streamPortal(setup);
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
    async open() {
      const names = Object.keys(PATIENCE);
      before = await send('show session variables where variable_name in (?)', [names]);
      await set((name) => PATIENCE[name]);
    },
    async fetch() {
      const page = stream.fetch();
      // mysql2 tells a stream nothing of a lost connection, but it fails a statement that is queued
      // behind the stream. That statement's answer also shows that the result came whole.
      if (!restored) restore().catch(fail);
      const rows = await page;
      if (rows.length < fetchSize) await restored;
      return rows;
    },
    close: () => Promise.all([stream.close(), restore()]),
  };
}
