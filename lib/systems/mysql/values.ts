import { sql } from 'kysely';
import { toClientValue, type Column } from '../sql/values.js';

export function toMysql(value: unknown): unknown {
  if (typeof value !== 'number' || Number.isFinite(value)) return toClientValue(value);
  throw new RangeError(`MySQL has no ${value}.`);
}

/** Beside a number, a text column is compared as numbers, and 7 would match '07' and '7 dwarfs'. */
export function toOperand(value: unknown): unknown {
  const operand = toMysql(typeof value === 'boolean' ? Number(value) : value);
  return typeof operand === 'number' || typeof operand === 'bigint' ? String(operand) : operand;
}

export const columnOf = (type: string, isJsonText: boolean): Column => ({
  isJson: type === 'json' || isJsonText,
  roundsFractions: /^(tiny|small|medium|big)?int\b/.test(type),
  isSame(id, value) {
    if (type === 'json') return sql`${id} = json_extract(${value}, '$')`;
    if (type.startsWith('float')) return sql`${id} = cast(${value} as float)`;
    if (!/char|text/.test(type)) return sql`${id} = ${value}`;
    const isSame = sql`convert(${id} using utf8mb4) collate utf8mb4_bin = ${value}`;
    // That overlooks trailing spaces, which only a `char` column does not keep.
    if (type.startsWith('char')) return isSame;
    return sql`(${isSame} and char_length(${id}) = char_length(${value}))`;
  },
});
