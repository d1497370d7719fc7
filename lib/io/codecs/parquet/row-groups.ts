import type { FileHandle } from 'node:fs/promises';
import type { RowGroup } from 'hyparquet';
import { describe } from '../../../base/options.js';
import type { Pass } from '../../files/file-source.js';
import { cannotRead, FileError } from '../../locations/file-error.js';
import { blankRecord } from '../columns.js';
import { MEGABYTE } from '../record-size.js';
import { declaredBytes, valuesOf } from './chunks.js';
import { chooseColumns, type Column } from './columns.js';
import { readFooter } from './footer.js';
import type { ParquetRecord, ReadParquetOptions } from './options.js';
import { demand, Problem, problemIn } from './problem.js';
import { openSeekable, seekableOver, type Seekable } from './seekable.js';

/** Columns take far less memory than records, so records are made a run at a time. */
const RUN_LENGTH = 1000;

export const MOST_GROUP_BYTES = 1024 * MEGABYTE;

interface GroupLimit {
  readonly maxBytes: number;
  /** What to do about a larger group. */
  readonly cure: string;
}

/** The error for whatever went wrong in reading `file`. */
export const readFailure = (file: string, error: unknown): FileError =>
  error instanceof Problem
    ? new FileError(file, undefined, `${error.message}.`, error)
    : cannotRead(file, error);

export async function* recordsOf(
  pass: Pass,
  options: ReadParquetOptions,
): AsyncGenerator<ParquetRecord[]> {
  const { maxRowGroupBytes: maxBytes = MOST_GROUP_BYTES, onProgress } = options;
  const cure = 'Read fewer columns, write smaller row groups, or raise maxRowGroupBytes';
  let handle: FileHandle | undefined;
  try {
    handle = await openSeekable(pass);
    const file = await seekableOver(handle);
    const { root, groups } = await readFooter(file);
    const columns = chooseColumns(root, options);
    const names = columns.map(({ name }) => name);
    const readers = groups.map((group, at) => groupReader(group, at, columns, { maxBytes, cure }));
    const total = groups.reduce((sum, { num_rows }) => sum + Number(num_rows), 0);
    demand(columns.length > 0 || total === 0, 'it has rows, but no columns');
    let given = 0;
    for (const read of readers) {
      for (const records of runsOf(names, await read(file))) {
        onProgress?.((given += records.length) / total);
        yield records;
      }
    }
  } catch (error) {
    throw readFailure(pass.file, error);
  } finally {
    await handle?.close();
  }
}

/** Throws at once if the footer shows that the group is too large, and later if its pages do. */
export function groupReader(
  group: RowGroup,
  index: number,
  columns: readonly Column[],
  { maxBytes, cure }: GroupLimit,
): (file: Seekable) => Promise<unknown[][]> {
  const placeOf = ({ name }: Column): string => `row group ${index + 1}, column ${describe(name)}`;
  const budget = (left: number) => (bytes: number) => {
    if ((left -= bytes) >= 0) return;
    throw new Problem(`the group holds over ${maxBytes.toLocaleString('en')} bytes. ${cure}`);
  };
  const declare = budget(maxBytes);
  for (const column of columns) {
    try {
      declare(declaredBytes(group, column));
    } catch (error) {
      throw problemIn(placeOf(column), error);
    }
  }
  return async (file) => {
    const spend = budget(maxBytes);
    const values = [];
    for (const column of columns) {
      try {
        values.push(await valuesOf(file, group, column, spend));
      } catch (error) {
        throw problemIn(placeOf(column), error);
      }
    }
    return values;
  };
}

function* runsOf(names: string[], columns: unknown[][]): Generator<ParquetRecord[]> {
  const rows = columns[0]?.length ?? 0;
  const blank = blankRecord<unknown>(names, null);
  for (let start = 0; start < rows; start += RUN_LENGTH) {
    const records: ParquetRecord[] = [];
    for (let row = start; row < Math.min(rows, start + RUN_LENGTH); row++) {
      const record = { ...blank };
      for (let at = 0; at < names.length; at++)
        record[names[at] as string] = columns[at]?.[row] ?? null;
      records.push(record);
    }
    yield records;
  }
}
