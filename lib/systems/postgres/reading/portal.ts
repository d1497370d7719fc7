import { randomUUID } from 'node:crypto';
import { sql, type CompiledQuery } from 'kysely';
import { within } from '../../sql/portal.js';
import type { Portal, PortalSetup, ReadDialect } from '../../sql/portal.js';
import type { Select, Session } from '../../sql/portal.js';
import { compare, type Comparisons } from '../../sql/position.js';
import { PgResult } from './result.js';
import { ODD_STYLES } from './styles.js';
import { MARK_AS_READER, writersFor } from './writers.js';

const comparisons: Comparisons = {
  // A parameter takes on the column's type. JSON spells times the same in every session.
  spell: (value) => sql`'text:' || (to_json(${value}) #>> '{}')`,
  compare,
};

export const reading: ReadDialect = {
  portalFor,
  selectFor,
  writersFor,
  comparisonsFor: () => Promise.resolve(comparisons),
};

// `statement_timeout` stays, since it times each FETCH and not the pauses between them.
const TIMEOUTS = `(select name, '0' as wanted from pg_settings
  where name in ('idle_in_transaction_session_timeout', 'transaction_timeout')) as timeouts`;

const get = (settings: string): string =>
  `select name, current_setting(name) as setting from ${settings}`;
const set = (settings: string): string => `select set_config(name, wanted, true) from ${settings}`;

function portalFor<Row>(setup: PortalSetup<Row>): Portal<Row> {
  const { send, query, form, isTransaction } = setup;
  const cursor = `rx_sluice_${randomUUID().replaceAll('-', '')}`;
  let before: { name: string; setting: string }[] = [];
  let result: PgResult | undefined;
  /** How many rows the last `fetch` statement has asked for and not given. */
  let lacking = 0;
  return {
    async open() {
      if (isTransaction) before = await send(`${get(TIMEOUTS)} union all ${get(ODD_STYLES)}`);
      // Left alone, the planner takes it that only a tenth of a cursor will be read.
      const begin = isTransaction
        ? ''
        : `begin; set local cursor_tuple_fraction = 1; ${MARK_AS_READER};`;
      await send(begin + set(TIMEOUTS));
      await send(`declare ${cursor} no scroll cursor for ${query.sql}`, query.parameters);
      // The query's own literals have been read by now, in the session's styles.
      await send(set(ODD_STYLES));
    },
    async fetch(size) {
      if (!result || result.isWhole) {
        result = await PgResult.of(setup, form, `fetch ${size} from ${cursor}`);
        lacking = size;
      }
      const rows = (await result.nextPart()) as Row[];
      lacking -= rows.length;
      return { rows, isLast: result.isWhole && lacking > 0 };
    },
    columns: () => result?.columns ?? [],
    async close() {
      result?.drop();
      // The end of a transaction closes its cursors, and undoes its local settings.
      await send(isTransaction ? `close ${cursor}` : 'commit');
      for (const { name, setting } of before) {
        await send('select set_config($1, $2, true)', [name, setting]);
      }
    },
  };
}

async function selectFor<Row>(
  { send }: Session,
  sample: CompiledQuery<Row>,
  isReadOnly: boolean,
): Promise<Select<Row>> {
  const select: Select<Row> = async (session, parameters) =>
    (await PgResult.of(session, 'plain', sample.sql, parameters)).all() as Promise<Row[]>;
  if (!isReadOnly && (await send(get(ODD_STYLES))).length === 0) return select;
  const begin = `begin ${isReadOnly ? 'read only' : ''}; ${set(ODD_STYLES)}`;
  return (session, parameters) => within(session, begin, () => select(session, parameters));
}
