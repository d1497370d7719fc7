import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import type { Portal, PortalSetup, ReadDialect } from '../../sql/reading/portal.js';

export const reading: ReadDialect = {
  portalFor,
  // A parameter takes on the column's type. JSON spells times the same in every session.
  spell: (value) => sql`'text:' || (to_json(${value}) #>> '{}')`,
};

// `statement_timeout` stays, since it times each FETCH and not the pauses between them.
const TIMEOUTS = `from pg_settings
  where name in ('idle_in_transaction_session_timeout', 'transaction_timeout')`;

function portalFor<Row>({ send, query, fetchSize, isTransaction }: PortalSetup<Row>): Portal<Row> {
  const cursor = `rx_sluice_${randomUUID().replaceAll('-', '')}`;
  let before: { name: string; setting: string }[] = [];
  return {
    async open() {
      if (isTransaction) before = await send(`select name, setting ${TIMEOUTS}`);
      // Left alone, the planner takes it that only a tenth of a cursor will be read.
      const begin = isTransaction ? '' : 'begin; set local cursor_tuple_fraction = 1;';
      await send(`${begin}select set_config(name, '0', true) ${TIMEOUTS}`);
      await send(`declare ${cursor} no scroll cursor for ${query.sql}`, query.parameters);
    },
    fetch: () => send(`fetch ${fetchSize} from ${cursor}`),
    async close() {
      // The end of a transaction closes its cursors, and undoes its local settings.
      await send(isTransaction ? `close ${cursor}` : 'commit');
      for (const { name, setting } of before) {
        await send('select set_config($1, $2, true)', [name, setting]);
      }
    },
  };
}
