import type { SchemaElement } from 'hyparquet';
import type { FileContent } from '../codec.js';
import { chooseColumns } from './columns.js';
import { readParquetOptions } from './options.js';
import { demand } from './problem.js';
import { fromParquet, groupReader } from './row-groups.js';
import type { ColumnTypes, ParquetType } from './types.js';

/** The columns that can be written again as they are. */
const TYPES: Partial<Record<string, ParquetType>> = {
  'BYTE_ARRAY UTF8': 'string',
  'BYTE_ARRAY STRING': 'string',
  'BYTE_ARRAY JSON': 'json',
  BYTE_ARRAY: 'bytes',
  BOOLEAN: 'boolean',
  INT32: 'int32',
  'INT32 INT_32': 'int32',
  INT64: 'int64',
  'INT64 INT_64': 'int64',
  'INT64 TIMESTAMP_MILLIS': 'timestamp',
  DOUBLE: 'double',
};

const CURE = 'Write to another file';

const listed = (columns: ColumnTypes): string =>
  columns
    .map(([name, type]) => `${name} (${type})`)
    .sort()
    .join(', ');

/**
 * Each row group of a file that is added to, in the form in which values are stored. `choose` is
 * given the file's columns, and gives the sink's, which may differ only in their order.
 */
export function keptRowsOf(
  old: FileContent,
  choose: (own: ColumnTypes) => ColumnTypes,
): AsyncIterable<unknown[][]> {
  const limit = { maxBytes: readParquetOptions.maxRowGroupBytes.default, cure: CURE };
  return fromParquet(old, async function* (file, { root, groups }) {
    const own: ColumnTypes = root.children.map(({ element }) => {
      const type = takeRaw(element);
      demand(type, `column '${element.name}' has a type that cannot be written. ${CURE}`);
      return [element.name, type];
    });
    if (own.length === 0) return;
    const columns = choose(own);
    const [has, wants] = [listed(own), listed(columns)];
    demand(has === wants, `its columns are ${has}, and not ${wants}. ${CURE}`);
    const chosen = chooseColumns(root, { columns: columns.map(([name]) => name) });
    for (const [at, group] of groups.entries()) {
      const values = await groupReader(group, at, chosen, limit)(file);
      yield (values[0] ?? []).map((_, row) => values.map((column) => column[row] ?? null));
    }
  });
}

/** Gives a column's type, and has it read with no conversion but that to text. */
function takeRaw(element: SchemaElement): ParquetType | undefined {
  const mark = element.converted_type ?? element.logical_type?.type ?? '';
  const type = TYPES[`${element.type ?? 'group'} ${mark}`.trim()];
  const { logical_type: logical } = element;
  if (logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC) return undefined;
  element.converted_type = type === 'string' || type === 'json' ? 'UTF8' : undefined;
  element.logical_type = undefined;
  return element.repetition_type === 'REPEATED' ? undefined : type;
}
