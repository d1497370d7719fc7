// MariaDB overlooks the zone in a time's text, and MySQL moves the time to the session's zone, even
// beside a `datetime`. So an instant is given in the form of the column that it is compared with.
import { momentText, parseMoment } from '../../../io/values/time.js';
import type { Session } from '../../sql/portal.js';
import { Instant } from '../client/instant.js';
import { TOKEN } from './tokens.js';

const SIGN = /^[<>=!]$/;
const BETWEEN_OPERANDS = /^([<>=!(,?]|between|and|in|not)$/i;

/** The last part of the name that the parameter at `at` is compared with. */
function nameBeside(tokens: readonly string[], at: number): string | undefined {
  if (!SIGN.test(tokens[at + 1] ?? '')) {
    return tokens.slice(0, at).findLast((token) => !BETWEEN_OPERANDS.test(token));
  }
  const rest = tokens.slice(at + 1).filter((token) => !SIGN.test(token));
  // A quoted part of a name comes after its dot.
  return rest.find((token, index) => token !== '.' && !rest[index + 1]?.startsWith('.'));
}

/** Gives what converts the parameters of `sql`. */
export async function operandsFor({ send }: Session, sql: string) {
  const tokens = Array.from(sql.matchAll(TOKEN), ([token]) => token);
  const bare = (token = ''): string => token.replace(/^\.|`/g, '');
  const names = tokens.map(bare);
  const columns = await send<{ name: string; type: string }>(
    `select lower(column_name) as name, data_type as type from information_schema.columns
    where data_type in ('timestamp', 'datetime') and table_name in (?)
      and (table_schema = database() or table_schema in (?))`,
    [names, names],
  );
  const types = tokens.flatMap((token, at) =>
    token === '?'
      ? [columns.find(({ name }) => name === bare(nameBeside(tokens, at)).toLowerCase())?.type]
      : [],
  );
  return (parameters: readonly unknown[]): unknown[] =>
    parameters.map((value, at) => inForm(value, types[at]));
}

function inForm(value: unknown, type: string | undefined): unknown {
  const moment = type && typeof value === 'string' ? parseMoment(value) : undefined;
  if (moment?.kind !== 'instant') return value;
  const utc = momentText({ ...moment, kind: 'timestamp' });
  const seconds = Date.parse(`${utc.slice(0, 19)}Z`) / 1000;
  return type === 'timestamp' && seconds > 0 ? new Instant(`${seconds}${utc.slice(19)}`) : utc;
}
