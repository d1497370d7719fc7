import type { RowGroup } from 'hyparquet';
import { optionName, type SettingsOf } from '../../../base/description.js';
import { describe, digits } from '../../../base/options.js';
import { cannotRead, FileError } from '../../locations/file-error.js';
import type { SeekableFile } from '../../locations/location.js';
import { temporaryCopy } from '../../locations/path.js';
import type { Chunk, FileContent } from '../codec.js';
import { blankRecord } from '../columns.js';
import { declaredBytes, valuesOf } from './chunks.js';
import { chooseColumns, type ChosenColumn } from './columns.js';
import { readFooter, type Footer } from './footer.js';
import type { ParquetRecord, readParquetOptions, ReadParquetOptions } from './options.js';
import { demand, Problem, problemIn } from './problem.js';

/** Columns take far less memory than records, so records are made a run at a time. */
const RUN_LENGTH = 1000;

export type ParquetSettings = SettingsOf<typeof readParquetOptions, ReadParquetOptions>;

interface GroupLimit {
  readonly maxBytes: number;
  /** What to do about a larger group. */
  readonly cure: string;
}

/** Holds a Parquet file open while `read` runs, and makes a `FileError` of whatever goes wrong. */
export async function* fromParquet<T>(
  { name, chunks, seek }: FileContent<Chunk>,
  read: (file: SeekableFile, footer: Footer) => AsyncIterable<T>,
): AsyncGenerator<T> {
  let file: SeekableFile | undefined;
  try {
    // The index is at the end.
    file = strictly(name, await (seek ? seek() : temporaryCopy(chunks)));
    yield* read(file, await readFooter(file));
  } catch (error) {
    throw error instanceof Problem
      ? new FileError(name, undefined, `${error.message}.`, error)
      : cannotRead(name, error);
  } finally {
    await file?.close();
  }
}

/** Keeps a read that fails or comes short from being taken for damaged data. */
const strictly = (name: string, file: SeekableFile): SeekableFile => ({
  size: file.size,
  close: () => file.close(),
  async read(start, length) {
    try {
      const bytes = await file.read(start, length);
      if (bytes.length === length) return bytes;
    } catch (error) {
      throw cannotRead(name, error);
    }
    throw new Problem('it was cut short while being read');
  },
});

export function recordsOf(
  content: FileContent<Chunk>,
  settings: ParquetSettings,
): AsyncIterable<ParquetRecord[]> {
  const { maxRowGroupBytes: maxBytes, onProgress } = settings;
  const cure = `Read fewer columns, write smaller row groups, or raise ${optionName(settings, 'maxRowGroupBytes')}`;
  return fromParquet(content, async function* (file, { root, groups }) {
    const columns = chooseColumns(root, settings);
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
  });
}

/** Throws at once if the footer shows that the group is too large, and later if its pages do. */
export function groupReader(
  group: RowGroup,
  index: number,
  columns: readonly ChosenColumn[],
  { maxBytes, cure }: GroupLimit,
): (file: SeekableFile) => Promise<unknown[][]> {
  const placeOf = ({ name }: ChosenColumn): string =>
    `row group ${index + 1}, column ${describe(name)}`;
  const budget = (left: number) => (bytes: number) => {
    if ((left -= bytes) >= 0) return;
    throw new Problem(`the group holds over ${digits(maxBytes)} bytes. ${cure}`);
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
