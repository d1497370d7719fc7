import { sql, type CompiledQuery } from 'kysely';
import type { Sql } from '../../sql/dialect.js';
import type { Session } from '../../sql/portal.js';
import { compare, type Comparisons, type Mark } from '../../sql/position.js';
import { wireOf } from '../client/mysql2-internals.js';
import { secondsName, serverOf, withSeconds } from './instants.js';
import { aroundParameters } from './tokens.js';
import { FLAGS, TYPES } from './types.js';

export async function comparisonsFor(
  session: Session,
  probe: CompiledQuery,
  query: CompiledQuery,
): Promise<Comparisons> {
  const wire = await wireOf(session.connection);
  if (!wire) return values;
  const [field] = await wire.describe(probe);
  if (field && field.flags & (FLAGS.enum | FLAGS.set)) {
    return {
      ...values,
      flaw: 'is an enum or a set, which sorts in one way and compares in another',
    };
  }
  const isTime = field?.columnType === TYPES.date || field?.columnType === TYPES.datetime;
  const usual = isTime ? times : values;
  const given = await wire.describe(query);
  if (!given.some(({ columnType }) => columnType === TYPES.timestamp)) return usual;

  const { sql: text, fields } = await withSeconds(session, await serverOf(session), query, given);
  const parts = aroundParameters(text).flatMap((part, at) =>
    at === 0 ? [sql.raw(part)] : [sql.val(query.parameters[at - 1]), sql.raw(part)],
  );
  const select = text === query.sql ? undefined : sql.join(parts, sql``);
  if (field?.columnType !== TYPES.timestamp) return { ...usual, select };
  const own = secondsName(
    given.findIndex(({ name }) => name.toLowerCase() === field.name.toLowerCase()),
  );
  const hasOwn = fields.some(({ name }) => name === own);
  return { ...instants(hasOwn ? () => sql`coalesce(${sql.raw(own)}, 0)` : secondsIn), select };
}

const values: Comparisons = {
  // Numbers and times have no character set, and unlike bytes they yield to any collation.
  spell: (value) => sql`case
    when charset(${value}) <> 'binary' then concat('text:', cast(${value} as char))
    when coercibility(${value}) <= 3 then concat('hex:', cast(hex(${value}) as char))
    when ${value} = concat(${value}) then concat('number:', cast(${value} as char)) end`,
  compare,
};

const ZERO_IN_DATE = /^\d{4}-(00|\d\d-00)/;

/** A strict MySQL refuses the text of a zero date, though a table may hold one. */
const times: Comparisons = {
  spell: (value) => sql`concat('text:', cast(${value} as char))`,
  compare(column, operator, mark) {
    if (!ZERO_IN_DATE.test(mark.value)) return compare(column, operator, mark);
    return compare(sql`(${column} + 0)`, operator, {
      type: 'number',
      value: mark.value.replace(/[^\d.]/g, ''),
    });
  },
};

/** Since 1970. A zero timestamp is 0. */
const secondsIn = (value: Sql): Sql => sql`coalesce(unix_timestamp(${value}), 0)`;

function secondsAt({ value }: Mark): Sql {
  const [, time, fraction = ''] = /^(.{19})(\.\d+)?Z$/.exec(value) ?? [];
  if (time) return sql.raw(`${Date.parse(`${time}Z`) / 1000}${fraction}`);
  // An older checkpoint has the time in the session's zone.
  return ZERO_IN_DATE.test(value) ? sql`0` : secondsIn(sql.val(value));
}

/** More than any clock goes back by. */
const SHIFT_SECONDS = 3 * 3600;

/** The session's clock at `seconds`, widened by any change of the clock just before or after. */
function clockAt(seconds: Sql, side: 'least' | 'greatest'): Sql {
  const shift = sql.lit(side === 'least' ? SHIFT_SECONDS : -SHIFT_SECONDS);
  const clock = sql`from_unixtime(${seconds})`;
  const shifted = sql`from_unixtime(${seconds} + ${shift}) - interval ${shift} second`;
  return sql`${sql.raw(side)}(${clock}, coalesce(${shifted}, ${clock}))`;
}

/** The session's clock shows one hour twice a year, so it only narrows the search of an index. */
const instants = (keyOf: (column: Sql) => Sql): Comparisons => ({
  keyOf,
  spell: (value) => sql`concat('text:', date_format(
    timestamp '1970-01-01 00:00:00' + interval (${value} * 1000000) microsecond,
    '%Y-%m-%dT%T.%fZ'))`,
  compare(column, operator, mark) {
    const seconds = secondsAt(mark);
    const tests = [sql`${keyOf(column)} ${sql.raw(operator)} ${seconds}`];
    if (operator !== '<=') {
      tests.push(sql`(${seconds} = 0 or ${column} >= ${clockAt(seconds, 'least')})`);
    }
    if (!operator.startsWith('>')) {
      tests.push(sql`${column} <= ${clockAt(sql`greatest(${seconds}, 1)`, 'greatest')}`);
    }
    return sql.join(tests, sql` and `);
  },
});
