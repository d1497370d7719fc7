// A JSON string or null that a step only moves or copies is still a JSON value.
import type { JobRecord } from '../../../../config/records/record.js';
import { isMarkedAsJson, markAsJson } from '../../../../io/values/json-fields.js';

/** The field that an expression merely names, bare or in quotes. */
export function fieldNamedBy(expression: unknown): string | undefined {
  if (typeof expression !== 'string') return undefined;
  const [, bare, quoted] = /^\s*(?:(\w+)|"([^"\\]+)")\s*$/.exec(expression) ?? [];
  return bare ?? quoted;
}

/** Marks the field `to` of the new record `made`, if it has the marked value of `from`. */
export function carryMark(
  record: JobRecord,
  from: string | undefined,
  made: JobRecord,
  to: string | undefined,
): JobRecord {
  if (from === undefined || to === undefined || !isMarkedAsJson(record, from)) return made;
  if (made[to] === record[from]) markAsJson(made, to);
  return made;
}
