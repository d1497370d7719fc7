import { sql, type RawBuilder } from 'kysely';
import type { Column } from '../sql/columns/column.js';
import type { TableDialect, Target } from '../sql/dialect.js';
import { quoted } from '../sql/target.js';
import { arrayOf } from './arrays.js';
import { binaryTypeOf, type BinaryType } from './binary.js';
import { selectWithIdentity } from './commits.js';
import { typeOf } from './values.js';

interface Attribute {
  readonly name: string;
  /** What is left of its type without domains and arrays, with its size. */
  readonly type: string;
  /** The id of its own type. */
  readonly typeId: string;
  readonly isArray: boolean;
  readonly isBlankValid: boolean;
  readonly isRequired: boolean;
  readonly isGenerated: boolean;
  readonly isFixed: boolean;
  /** The rising sequence that gives its ids, as SQL, if the user may move that. */
  readonly sequence: string | null;
  /** The type of the table's rows, as SQL. */
  readonly row: string;
  /** Whether its values can be the elements of an array. */
  readonly hasArrays: boolean;
}

export type PostgresColumn = Column & Attribute & { readonly binary: BinaryType | undefined };

const tableOf = (target: Target) => sql`to_regclass(${quoted(target, target.names.id)})`;

const attributesOf = (target: Target): RawBuilder<Attribute> => sql`
  with recursive layers (number, depth, type, size, is_array, is_needed) as (
    select attnum, 0, atttypid, atttypmod, false, attnotnull
    from pg_attribute where attrelid = ${tableOf(target)} and attnum > 0 and not attisdropped
    union all
    select number, depth + 1, case when typtype = 'd' then typbasetype else typelem end,
      greatest(size, typtypmod), is_array or typtype <> 'd', is_needed or typnotnull and not is_array
    from layers join pg_type on pg_type.oid = type
    where typtype = 'd' or typinput = 'array_in'::regproc
  )
  select distinct on (number) attname as name, format_type(type, size) as type,
    atttypid::text as "typeId", is_array as "isArray", reltype::regtype::text as row,
    base.typcategory = 'S'
      or exists (select from pg_enum where enumtypid = type and enumlabel = '') as "isBlankValid",
    is_needed and not atthasdef and attidentity = '' and own.typdefault is null as "isRequired",
    attgenerated <> '' as "isGenerated", attidentity = 'a' as "isFixed",
    own.typarray <> 0 and own.typdelim = ',' and not is_array as "hasArrays",
    (select seqrelid::regclass::text from pg_sequence
      where seqrelid in (
          select objid from pg_depend where classid = 'pg_class'::regclass and refclassid = classid
            and refobjid = attrelid and refobjsubid = attnum and attidentity <> ''
          union all
          select refobjid from pg_attrdef join pg_depend on objid = pg_attrdef.oid
          where classid = 'pg_attrdef'::regclass and refclassid = 'pg_class'::regclass
            and adrelid = attrelid and adnum = attnum
            and pg_get_expr(adbin, adrelid) ~ '^nextval[(].*::regclass[)]$')
        and base.typcategory = 'N' and seqincrement > 0
        and has_sequence_privilege(seqrelid, 'select')
        and has_sequence_privilege(seqrelid, 'update') limit 1) as sequence
  from layers join pg_attribute on attrelid = ${tableOf(target)} and attnum = number
    join pg_class on pg_class.oid = attrelid
    join pg_type as base on base.oid = type join pg_type as own on own.oid = atttypid
  order by number, depth desc`;

/** These have no `=`, or one that compares areas. */
const BY_TEXT = /^(xml|point|line|lseg|box|path|polygon|circle)$/;

function columnOf(attribute: Attribute): PostgresColumn {
  const { type, isArray, isBlankValid } = attribute;
  const own = typeOf(type, isBlankValid);
  const brackets = sql.raw(isArray ? '[]' : '');
  return {
    ...attribute,
    ...(isArray ? arrayOf(own, type) : own),
    binary: binaryTypeOf(Number(attribute.typeId)),
    isSame(id, value) {
      if (type === 'json') return sql`${id}::jsonb${brackets} = ${value}`;
      if (!BY_TEXT.test(type)) return sql`${id} = ${value}`;
      return sql`${id}::text = ${value}::${sql.raw(type)}${brackets}::text`;
    },
  };
}

export const columnsOf: TableDialect['columnsOf'] = async (target, ask) =>
  (await ask(attributesOf(target))).map(columnOf);

/** A change to a column gives its row in the catalog a new `xmin`. */
export const stampOf: TableDialect['stampOf'] = async (trx, target) => {
  const row = await selectWithIdentity<{ stamp: string | null }>(
    trx,
    (identity) => sql`select string_agg(xmin::text, ' ') as stamp, ${identity}
      from pg_attribute where attrelid = ${tableOf(target)}`,
  );
  return row?.stamp ?? '';
};
