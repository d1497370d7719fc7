import { open, stat } from 'node:fs/promises';
import type { SchemaElement } from 'hyparquet';
import { FileError } from '../../locations/file-error.js';
import { chooseColumns } from './columns.js';
import { readFooter } from './footer.js';
import { groupReader, MOST_GROUP_BYTES, readFailure } from './row-groups.js';
import { seekableOver, type Seekable } from './seekable.js';
import type { Columns, ParquetType } from './types.js';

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

const GROUP_LIMIT = { maxBytes: MOST_GROUP_BYTES, cure: 'Write to another file' };

/** What a file holds already. */
export interface KeptRows {
  readonly columns: Columns;
  /** Each row group, in the form in which values are stored. Refuses other columns than its own. */
  readonly groups: (columns: Columns) => AsyncIterable<unknown[][]>;
}

const listed = (columns: Columns): string =>
  columns
    .map(([name, type]) => `${name} (${type})`)
    .sort()
    .join(', ');

export async function keptRowsOf(path: string): Promise<KeptRows | undefined> {
  const fail = (error: unknown): never => {
    throw readFailure(path, error);
  };
  const refuse = (problem: string): never => {
    throw new FileError(path, undefined, `${problem} Write to another file.`);
  };
  const stats = await stat(path).catch((error: unknown) =>
    (error as NodeJS.ErrnoException).code === 'ENOENT' ? undefined : fail(error),
  );
  if (!stats?.size) return undefined;
  const footer = await reading(path, readFooter).catch(fail);
  const own: Columns = footer.root.children.map(({ element }) => {
    const { name } = element;
    return [
      name,
      takeRaw(element) ?? refuse(`column '${name}' has a type that cannot be written.`),
    ];
  });
  if (own.length === 0) return undefined;

  async function* groups(columns: Columns): AsyncGenerator<unknown[][]> {
    if (listed(columns) !== listed(own)) {
      refuse(`its columns are ${listed(own)}, and not ${listed(columns)}.`);
    }
    try {
      const chosen = chooseColumns(footer.root, { columns: columns.map(([name]) => name) });
      for (const [at, group] of footer.groups.entries()) {
        const values = await reading(path, groupReader(group, at, chosen, GROUP_LIMIT));
        yield (values[0] ?? []).map((_, row) => values.map((column) => column[row] ?? null));
      }
    } catch (error) {
      fail(error);
    }
  }
  return { columns: own, groups };
}

async function reading<R>(path: string, read: (file: Seekable) => Promise<R>): Promise<R> {
  const handle = await open(path);
  try {
    return await read(await seekableOver(handle));
  } finally {
    await handle.close();
  }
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
