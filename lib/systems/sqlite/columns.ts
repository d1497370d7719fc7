// A column of SQLite takes any value, but its affinity turns numbers into text or text into numbers.
import { sql } from 'kysely';
import { parseBytes } from '../../io/values/bytes.js';
import { ExactNumber } from '../../base/exact-number.js';
import { spellingOf } from '../../io/values/time.js';
import { refuse, type Column, type ColumnType, type Convert } from '../sql/columns/column.js';
import { decimalOf, flagOf, integerOf, toFloat } from '../sql/columns/numbers.js';
import type { TableDialect } from '../sql/dialect.js';

/** An instant of whole milliseconds is spelled as a plain `Date` is, so that the two are one key. */
function asGiven(value: unknown): unknown {
  if (typeof value !== 'object' || !value) return value;
  if (value instanceof ExactNumber) return value.digits;
  const text = spellingOf(value);
  if (text === undefined) return value;
  return value instanceof Date && /^\d{4}-.*:\d\d(\.\d{1,3})?Z$/.test(text) ? new Date(text) : text;
}

/** SQLite would write a real with 15 digits. */
const toText: Convert = (value) =>
  typeof value === 'number' || typeof value === 'bigint' ? String(value) : asGiven(value);

const toBlob: Convert = (value) =>
  typeof value === 'string' ? (parseBytes(value) ?? value) : asGiven(value);

const toDouble = toFloat(64);

/** Under any affinity for numbers, text that spells one is stored as one. */
const toNumber =
  (hasIntegers: boolean): Convert =>
  (given, origin) => {
    const value = asGiven(given);
    if (typeof value !== 'string' && typeof value !== 'bigint') return value;
    const decimal = decimalOf(String(value));
    if (!decimal) return value;
    const integer = hasIntegers ? integerOf(decimal) : undefined;
    const fits = integer !== undefined && BigInt.asIntN(64, integer) === integer;
    return fits ? integer : toDouble(value, origin);
  };

function forNumbers(hasIntegers: boolean): ColumnType {
  const convert = toNumber(hasIntegers);
  return {
    keeps: 'number',
    convert(value, origin) {
      if (typeof value !== 'string') return convert(value, origin);
      if (/^(NaN|-?Infinity)$/.test(value)) return Number(value);
      return flagOf(value) ?? convert(value, origin);
    },
  };
}

const anyNumber = toNumber(true);

/** A type that SQLite does not know, such as `string` or `uuid`, also has an affinity for numbers. */
const toUnknown: Convert = (value, origin) => {
  const stored = anyNumber(value, origin);
  const isChanged = typeof value === 'string' && String(stored) !== value;
  return isChanged
    ? refuse('the column would make a number of the text. Declare it as text')
    : stored;
};

/** The order is that of SQLite's own rules. */
function typeOf(type: string): ColumnType {
  if (/int/i.test(type)) return forNumbers(true);
  if (/char|clob|text/i.test(type))
    return { convert: toText, keeps: Infinity, takesEmpty: true, takesJson: true };
  if (/blob/i.test(type)) return { convert: toBlob };
  if (type === '') return { convert: asGiven, keeps: Infinity, takesEmpty: true, takesJson: true };
  if (/real|floa|doub/i.test(type)) return forNumbers(false);
  if (/num|dec|bool|money/i.test(type)) return forNumbers(true);
  if (/binary|bytea/i.test(type))
    return { convert: (value, origin) => toUnknown(toBlob(value, origin), origin) };
  if (/json/i.test(type)) return { convert: anyNumber, takesJson: true };
  return { convert: toUnknown, keeps: /^\d+-/, takesEmpty: !/date|time|uuid/i.test(type) };
}

interface Info {
  readonly name: string;
  readonly type: string;
  readonly needed: number | bigint;
  readonly hidden: number | bigint;
}

const isSame: Column['isSame'] = (id, value) => sql`${id} = ${value} collate binary`;

export const columnsOf: TableDialect['columnsOf'] = async ({ names: { name, schema } }, ask) => {
  const columns = await ask(sql<Info>`
    select name, type, hidden,
      "notnull" and dflt_value is null and not (pk and type = 'INTEGER' collate nocase) as needed
    from pragma_table_xinfo(${name}, ${schema})`);
  // Only in a strict table does `any` leave a value alone.
  const strict = sql`select 1 from pragma_table_list(${name}) where strict`;
  const isAny = ({ type }: Info): boolean => /^any$/i.test(type);
  const isStrict = columns.some(isAny) && (await ask(strict)).length > 0;
  return columns.map((column) => {
    const isGenerated = Number(column.hidden) > 1;
    const isRequired = Number(column.needed) === 1 && !isGenerated;
    const type = typeOf(isStrict && isAny(column) ? '' : column.type);
    return { ...type, name: column.name, isRequired, isGenerated, isSame };
  });
};

export const stampOf: TableDialect['stampOf'] = async (trx, { names: { name, schema } }) => {
  const { rows } = await sql<{ stamp: string | null }>`
    select group_concat(name || ' ' || type || hidden || "notnull" || (dflt_value is null)) as stamp
    from pragma_table_xinfo(${name}, ${schema})`.execute(trx.withoutPlugins());
  return rows[0]?.stamp ?? '';
};
