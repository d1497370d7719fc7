import { sql } from 'kysely';
import { toClientValue, type Column } from '../sql/values.js';

export function toPostgres(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return toClientValue(value);
  if (Array.isArray(value)) return value.map(toPostgres);
  // pg's hook for a class that writes itself, such as the intervals that it reads.
  const isCustom = 'toPostgres' in value && typeof value.toPostgres === 'function';
  return isCustom ? value : toClientValue(value);
}

export const columnOf = (type: string): Column => ({
  isJson: type === 'json' || type === 'jsonb',
  isArray: type.endsWith('[]'),
  // pg would write it in the local zone, which a column without a zone would keep.
  convert: (value) => (value instanceof Date ? value.toISOString() : value),
  isSame: (id, value) => (type === 'json' ? sql`${id}::jsonb = ${value}` : sql`${id} = ${value}`),
});
