// MySQL, unlike MariaDB, hands a timestamp out of a subquery as the session's clock shows it, and so
// confuses the two hours that look alike when clocks go back. Only the query itself can tell them apart.
import type { CompiledQuery } from 'kysely';
import { codeOf } from '../../sql/errors.js';
import type { Session } from '../../sql/portal.js';
import { wireOf, type Field } from '../client/mysql2-internals.js';
import { endOfSelectList, quote } from './tokens.js';
import { TYPES } from './types.js';

export interface Server {
  readonly isMariaDb: boolean;
  /** The seconds that the session's zone is ahead of UTC, if that never changes. */
  readonly offset: number | undefined;
}

export async function serverOf({ send }: Session): Promise<Server> {
  const [row] = await send<{ about: unknown }>(
    "select concat(if(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone), ' ', @@version) as about",
  );
  const about = String(row?.about);
  const [, sign, hours, minutes] = /^([+-])(\d\d):(\d\d) /.exec(about) ?? [];
  const offset = sign ? Number(`${sign}60`) * (Number(hours) * 60 + Number(minutes)) : undefined;
  return { isMariaDb: about.includes('MariaDB'), offset: about.startsWith('UTC ') ? 0 : offset };
}

const SECONDS = 'rx_sluice_seconds_';
/** The name of the column that has the seconds since 1970 of the query's column at this index. */
export const secondsName = (at: number): string => `${SECONDS}${at}`;
export const isSeconds = ({ name }: Field): boolean => name.startsWith(SECONDS);

/** Stands for the seconds of a timestamp that may be either of two instants. */
export const REPEATED = 'repeated';

/** For seconds that MySQL has worked out from the session's clock. */
export function unlessRepeated(seconds: string): string {
  const others = [-7200, -3600, -1800, 1800, 3600, 7200].map(
    (shift) => `from_unixtime(${seconds} + ${shift})`,
  );
  return `if(from_unixtime(${seconds}) in (${others.join()}), '${REPEATED}', ${seconds})`;
}

/** Where it is needed, adds the seconds of each timestamp that comes straight from a table. */
export async function withSeconds(
  session: Session,
  server: Server,
  query: CompiledQuery,
  fields: readonly Field[],
): Promise<{ sql: string; fields: readonly Field[] }> {
  const unchanged = { sql: query.sql, fields };
  if (server.isMariaDb || server.offset !== undefined || fields.some(isSeconds)) return unchanged;
  const added = fields.flatMap(({ columnType, schema, table, orgName }, at) =>
    columnType === TYPES.timestamp && schema && orgName
      ? `, unix_timestamp(${[schema, table, orgName].map(quote).join('.')}) as ${secondsName(at)} `
      : [],
  );
  const end = added.length > 0 && endOfSelectList(query.sql);
  if (!end) return unchanged;
  const sql = query.sql.slice(0, end) + added.join('') + query.sql.slice(end);
  try {
    const wire = await wireOf(session.connection);
    return wire ? { sql, fields: await wire.describe({ ...query, sql }) } : unchanged;
  } catch (error) {
    // The column is one of a subquery, which has lost the difference already.
    if (codeOf(error) === 'ER_BAD_FIELD_ERROR') return unchanged;
    throw error;
  }
}
