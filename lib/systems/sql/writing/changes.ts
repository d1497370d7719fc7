import { describe } from '../../../base/options.js';
import { leftOutOf } from '../../../io/values/left-out.js';
import type { Target } from '../dialect.js';
import { RowError } from '../errors.js';
import { pick, readRow, type RowGroup } from '../rows.js';

interface Mapping<Record> {
  readonly row?: ((record: Record) => unknown) | undefined;
  readonly operation?: ((record: Record) => unknown) | undefined;
}

/** The columns that say which row a change is for, and how new it is. */
export function identifying({ upsertOn = [], versionColumn }: Target): readonly string[] {
  return versionColumn === undefined ? upsertOn : [...upsertOn, versionColumn];
}

/** Turns each record into a group of one row. Of a delete, only the identifying columns stay. */
export function changeReader<Record>(
  target: Target,
  { row, operation }: Mapping<Record>,
): (record: Record) => RowGroup {
  const { table, versionColumn } = target;
  const needed = operation || versionColumn !== undefined ? identifying(target) : undefined;
  return (record) => {
    const kind = operation ? ask('operation', operation, record) : 'create';
    if (kind !== 'create' && kind !== 'update' && kind !== 'delete') {
      throw new RowError(`An operation is 'create', 'update' or 'delete', not ${describe(kind)}.`);
    }
    const given = row ? ask('row', row, record) : record;
    const change = readRow(table, given);
    if (!needed) return change;
    const values = pick(change, needed);
    const missing = needed.find((_, index) => (values[index] ?? null) === null);
    if (missing !== undefined) {
      throw new RowError(`A change to ${describe(table)} has no value for ${describe(missing)}.`);
    }
    if (kind === 'delete') return { columns: needed, values, isDelete: true };
    return (leftOutOf(given) ?? leftOutOf(record)) ? { ...change, isPatch: true } : change;
  };
}

function ask<Record>(option: string, read: (record: Record) => unknown, record: Record): unknown {
  try {
    return read(record);
  } catch (cause) {
    throw new RowError(`The ${option} function failed on a record: ${String(cause)}`, { cause });
  }
}
