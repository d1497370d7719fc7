// The server sends a float with six digits, and a timestamp as the session's clock shows it, which is
// ambiguous when clocks go back. mysql2 drops the SRID and the kind of a geometry. So such a column is
// selected twice. The session's zone is left alone, since the meaning of a query depends on it.
import type { CompiledQuery } from 'kysely';
import { codeOf } from '../../sql/errors.js';
import type { Session } from '../../sql/portal.js';
import { wireOf, type Field } from '../client/mysql2-internals.js';
import { isSeconds, secondsName, serverOf, unlessRepeated, withSeconds } from './instants.js';
import { quote } from './tokens.js';
import { TYPES } from './types.js';

/** How a query is read exactly. */
export interface Plan {
  readonly sql: string;
  /** The query's own columns, if `sql` has more: then each that has an `exactOf` comes after that. */
  readonly fields?: readonly Field[];
  /** The seconds that the session's zone is ahead of UTC, if that never changes. */
  readonly offset?: number | undefined;
}

/** SQL for the exact value of a column that the client cannot get. */
export function exactOf(
  { columnType }: Field,
  { offset }: Partial<Plan>,
  id = '',
): string | undefined {
  if (columnType === TYPES.float) return `cast(${id} as double)`;
  if (columnType === TYPES.geometry) return `hex(${id})`;
  return columnType === TYPES.timestamp && offset === undefined
    ? `unix_timestamp(${id})`
    : undefined;
}

export async function planFor(session: Session, query: CompiledQuery): Promise<Plan> {
  const wire = await wireOf(session.connection);
  if (!wire || wire.config.typeCast === false) return { sql: query.sql };
  const given = await wire.describe(query);
  if (!given.some((field) => exactOf(field, {}))) return { sql: query.sql };
  const server = await serverOf(session);
  const plan = { sql: query.sql, offset: server.offset };
  if (!given.some((field) => exactOf(field, plan))) return plan;

  const inner = await withSeconds(session, server, query, given);
  const select = inner.sql.replace(/;\s*$/, '');
  const ids = idsOf(inner.fields, server.isMariaDb);
  const fields = inner.fields.filter((field) => !isSeconds(field));
  // Both have the column's name, and a row keeps the second.
  const list = fields.flatMap((field, at) => {
    let exact = exactOf(field, plan, ids[at]);
    if (ids.includes(secondsName(at))) exact = secondsName(at);
    else if (exact && !server.isMariaDb && field.columnType === TYPES.timestamp)
      exact = unlessRepeated(exact);
    return [exact, ids[at]].flatMap((value) => (value ? `${value} as ${quote(field.name)}` : []));
  });
  const wrap = (rows: string): string =>
    `with rx_sluice_rows (${ids.join()}) as (${rows}\n)
    select ${list.join()} from rx_sluice_rows`;
  if (server.isMariaDb && /\border\b/i.test(select)) {
    // MariaDB keeps the order of a subquery only with a limit. One that has its own takes no second.
    const sql = wrap(select.replace(LOCKING_OR_END, '\nlimit 18446744073709551615$&'));
    try {
      await wire.describe({ ...query, sql });
      return { ...plan, fields, sql };
    } catch (error) {
      if (codeOf(error) !== 'ER_PARSE_ERROR') throw error;
    }
  }
  return { ...plan, fields, sql: wrap(select) };
}

/** The name of an expression may be one that no column can have. */
const COLUMN_NAME = /^[^\0\ud800-\udfff]{1,64}(?<!\s)$/;

/** Names for the subquery's columns. MariaDB's `order by` does not know one that was renamed. */
function idsOf(fields: readonly Field[], keepsNames: boolean): string[] {
  const names = fields.map(({ name }) => name.toLowerCase());
  return fields.map((field, at) => {
    if (isSeconds(field)) return field.name;
    const isFirst = names.indexOf(field.name.toLowerCase()) === at;
    return keepsNames && isFirst && COLUMN_NAME.test(field.name)
      ? quote(field.name)
      : `rx_sluice_${at}`;
  });
}

const LOCKING_OR_END = /\s(for\s+update|lock\s+in\s+share\s+mode)\b[^)']*$|$/i;
