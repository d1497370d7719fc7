import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import type { ValueType } from '../../io/values/value-type.js';
import type { TableDialect } from '../sql/dialect.js';
import { DatabaseError } from '../sql/errors.js';
import { listOf, LONGEST_NAME, quoted } from '../sql/target.js';
import { columnsOf, stampOf, type PostgresColumn } from './columns.js';
import { moveSequence } from './writing.js';

const TYPES = {
  text: 'text',
  integer: 'bigint',
  float: 'double precision',
  decimal: 'numeric',
  boolean: 'boolean',
  date: 'date',
  time: 'time',
  timestamp: 'timestamp',
  instant: 'timestamptz',
  bytes: 'bytea',
  uuid: 'uuid',
  json: 'jsonb',
};

function nameOf(type: ValueType): string {
  if (type.kind === 'list')
    return type.element.kind === 'list' ? 'jsonb' : `${nameOf(type.element)}[]`;
  if (type.kind === 'integer' && type.isUnsigned && type.bits === 64) return 'numeric(20)';
  if (type.kind !== 'decimal' || type.precision === undefined) return TYPES[type.kind];
  const { precision, scale = 0 } = type;
  return scale < 0 || scale > precision ? 'numeric' : `numeric(${precision}, ${scale})`;
}

function typeFor(name: string, type: ValueType): string {
  if (Buffer.byteLength(name) <= LONGEST_NAME) return nameOf(type);
  throw new DatabaseError(`PostgreSQL would cut the name ${describe(name)}. Rename the field.`);
}

export const tables: TableDialect = {
  longText: 'text',
  exactName: 'text',
  fold: (name) =>
    name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(LONGEST_NAME)).read),
  columnsOf,
  stampOf,
  followersOf: (target, ask) =>
    ask(sql`
      select nspname as schema, relname as name, pg_table_is_visible(pg_class.oid) as "isDefault"
      from pg_constraint join pg_class on pg_class.oid = conrelid
        join pg_namespace on pg_namespace.oid = relnamespace
      where confrelid = to_regclass(${quoted(target, target.names.id)})
        and confdeltype in ('c', 'n', 'd') and not (relispartition and conparentid <> 0)`),
  namesBeside: ({ names }, prefix, ask) =>
    ask(sql`
      select tablename as name from pg_tables
      where schemaname = coalesce(${names.schema}, current_schema())
        and left(tablename, ${sql.lit(prefix.length)}) = ${prefix}`),
  async copy(trx, target, insert, rows) {
    await sql`${insert} overriding system value ${rows}`.execute(trx);
    const columns = await columnsOf(target, async (query) => (await query.execute(trx)).rows);
    for (const column of columns as PostgresColumn[]) {
      await moveSequence(
        trx,
        column,
        sql`(select max(${sql.id(column.name)}) from ${target.names.id})`,
      );
    }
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
