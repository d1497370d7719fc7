import { sql, type RawBuilder } from 'kysely';
import { describe } from '../../base/options.js';
import { ask } from '../sql/connection.js';
import type { TableDialect, Target } from '../sql/dialect.js';
import { DatabaseError } from '../sql/errors.js';
import { listOf, LONGEST_NAME, quoted } from '../sql/target.js';
import type { ValueKind } from '../sql/values.js';
import { columnOf } from './values.js';

export interface Attribute {
  readonly name: string;
  readonly type: string;
  /** The type of the table's rows, as SQL. */
  readonly row: string;
  /** Null where the values of this column cannot be the elements of an array. */
  readonly element: string | null;
}

export const attributesOf = (target: Target): RawBuilder<Attribute> => sql`
  select attname as name, format_type(atttypid, null) as type, reltype::regtype::text as row,
    case when typarray <> 0 and typdelim = ',' then atttypid::regtype::text end as element
  from pg_attribute join pg_type on pg_type.oid = atttypid join pg_class on pg_class.oid = attrelid
  where attrelid = to_regclass(${quoted(target, target.names.id)}) and attnum > 0
  order by attnum`;

const TYPES: Record<ValueKind, string> = {
  text: 'text',
  integer: 'bigint',
  real: 'double precision',
  boolean: 'boolean',
  time: 'timestamptz',
  bytes: 'bytea',
  json: 'jsonb',
};

function typeFor(name: string, kind: ValueKind): string {
  if (Buffer.byteLength(name) <= LONGEST_NAME) return TYPES[kind];
  throw new DatabaseError(`PostgreSQL would cut the name ${describe(name)}. Rename the field.`);
}

export const tables: TableDialect = {
  longText: 'text',
  keyText: () => 'text',
  exactName: 'text',
  async columnsOf(target) {
    const attributes = await ask(target, attributesOf(target));
    return attributes.map(({ name, type }) => [name, columnOf(type.toLowerCase())]);
  },
  typesFor: () => Promise.resolve(typeFor),
  definitionOf: ({ names }) =>
    Promise.resolve({ definition: sql`(like ${names.id} including all)` }),
  async createLike(trx, made, { id, keys, version = '' }, more) {
    const columns = listOf([...keys, version]);
    const additions = sql.raw(more.replace(/^|, /g, '$&add '));
    await sql`create table ${made} as select ${columns} from ${id} limit 0`.execute(trx);
    await sql`alter table ${made} ${additions}, add primary key (${listOf(keys)})`.execute(trx);
  },
};
