import type { RowGroup } from 'hyparquet';
import { optionName, type SettingsOf } from '../../../base/description.js';
import { describe, digits } from '../../../base/options.js';
import { cannotRead, FileError } from '../../locations/file-error.js';
import type { SeekableFile } from '../../locations/location.js';
import { temporaryCopy } from '../../locations/path.js';
import { markAsJson } from '../../values/json-fields.js';
import type { Chunk, CodecInput, FileContent } from '../codec.js';
import { blankRecord } from '../columns.js';
import { declaredBytes, valuesOf } from './chunks.js';
import { chooseColumns, type ChosenColumn } from './columns.js';
import { readFooter, type Footer } from './footer.js';
import type { ParquetRecord, readParquetOptions, ReadParquetOptions } from './options.js';
import { demand, Problem, problemIn } from './problem.js';
import { toValue } from './to-value.js';
import { toValueType } from './types.js';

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
  content: CodecInput,
  settings: ParquetSettings,
): AsyncIterable<ParquetRecord[]> {
  const { maxRowGroupBytes: maxBytes, onProgress } = settings;
  const cure = `Read fewer columns, write smaller row groups, or raise ${optionName(settings, 'maxRowGroupBytes')}`;
  return fromParquet(content, async function* (file, { root, groups }) {
    const columns = chooseColumns(root, settings);
    const readers = groups.map((group, at) => groupReader(group, at, columns, { maxBytes, cure }));
    const total = groups.reduce((sum, { num_rows }) => sum + Number(num_rows), 0);
    demand(columns.length > 0 || total === 0, 'it has rows, but no columns');
    let given = 0;
    content.declare(columns.map(({ name, type }) => [name, toValueType(type)]));
    for (const [at, read] of readers.entries()) {
      for (const records of runsOf(columns, await read(file), at)) {
        onProgress?.((given += records.length) / total);
        yield records;
      }
    }
  });
}

const placeOf = (group: number, { name }: ChosenColumn): string =>
  `row group ${group + 1}, column ${describe(name)}`;

/** Throws at once if the footer shows that the group is too large, and later if its pages do. */
export function groupReader(
  group: RowGroup,
  index: number,
  columns: readonly ChosenColumn[],
  { maxBytes, cure }: GroupLimit,
): (file: SeekableFile) => Promise<unknown[][]> {
  const budget = (left: number) => (bytes: number) => {
    if ((left -= bytes) >= 0) return;
    throw new Problem(`the group holds over ${digits(maxBytes)} bytes. ${cure}`);
  };
  const declare = budget(maxBytes);
  for (const column of columns) {
    try {
      declare(declaredBytes(group, column));
    } catch (error) {
      throw problemIn(placeOf(index, column), error);
    }
  }
  return async (file) => {
    const spend = budget(maxBytes);
    const values = [];
    for (const column of columns) {
      try {
        values.push(await valuesOf(file, group, column, spend));
      } catch (error) {
        throw problemIn(placeOf(index, column), error);
      }
    }
    return values;
  };
}

function* runsOf(
  columns: readonly ChosenColumn[],
  stored: unknown[][],
  group: number,
): Generator<ParquetRecord[]> {
  const rows = stored[0]?.length ?? 0;
  const names = columns.map(({ name }) => name);
  const blank = blankRecord<unknown>(names, null);
  const fills = columns.map((column, at) => filler(column, stored[at] as unknown[]));
  for (let start = 0; start < rows; start += RUN_LENGTH) {
    const length = Math.min(RUN_LENGTH, rows - start);
    const records = Array.from({ length }, () => ({ ...blank }));
    for (const [at, fill] of fills.entries()) {
      try {
        for (let row = 0; row < length; row++) fill(records[row] as ParquetRecord, start + row);
      } catch (error) {
        throw problemIn(placeOf(group, columns[at] as ChosenColumn), error);
      }
    }
    yield records;
  }
}

function filler({ name, type }: ChosenColumn, stored: unknown[]) {
  const convert = toValue(type);
  const isJson = type.kind === 'json' || type.kind === 'variant';
  return (record: ParquetRecord, row: number): void => {
    const own = stored[row] ?? null;
    if (own === null) return;
    const value = (record[name] = convert ? convert(own) : own);
    if (isJson && (value === null || typeof value === 'string' || typeof value === 'boolean'))
      markAsJson(record, name);
  };
}
