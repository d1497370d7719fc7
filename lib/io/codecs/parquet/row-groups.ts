import type { RowGroup } from 'hyparquet';
import { optionName, type SettingsOf } from '../../../base/description.js';
import { describe, digits } from '../../../base/options.js';
import { MOST_BYTES } from '../../../base/size.js';
import { cannotRead, FileError } from '../../locations/file-error.js';
import type { SeekableFile } from '../../locations/location.js';
import { temporaryCopy } from '../../locations/path.js';
import { markAsJson } from '../../values/json-fields.js';
import { placesOf, type Chunk, type CodecInput, type FileContent } from '../codec.js';
import { blankRecord } from '../columns.js';
import { declaredBytes, valuesOf } from './chunks.js';
import { chooseColumns, type ChosenColumn, type Lacking } from './columns.js';
import { readFooter, type Footer } from './footer.js';
import { sizeOf, withText } from './long-text.js';
import type { ParquetRecord, readParquetOptions, ReadParquetOptions } from './options.js';
import { demand, Problem, problemIn } from './problem.js';
import { toValue } from './to-value.js';
import { toValueType } from './types.js';

/** Columns take far less memory than records, so records are made a run at a time. */
const RUN_LENGTH = 1000;
/** A larger row group keeps its long text outside the heap, and its runs are cut by bytes too. */
const MOST_DECODED = 4 * MOST_BYTES;

export type ParquetSettings = SettingsOf<typeof readParquetOptions, ReadParquetOptions> & Lacking;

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
      for (const stored of await read(file)) {
        const records = recordsFrom(columns, stored, at);
        const before = given;
        placesOf.set(records, (index) => ({ number: before + index + 1, file: content.name }));
        given += records.length;
        onProgress?.(given / total);
        yield records;
      }
    }
  });
}

const placeOf = (group: number, { name }: ChosenColumn): string =>
  `row group ${group + 1}, column ${describe(name)}`;

/**
 * Gives a group's stored values by column, a run of rows at a time. Throws at once if the footer
 * shows that the group is too large, and later if its pages do.
 */
export function groupReader(
  group: RowGroup,
  index: number,
  columns: readonly ChosenColumn[],
  { maxBytes, cure }: GroupLimit,
): (file: SeekableFile) => Promise<Iterable<unknown[][]>> {
  const budget = (left: number) => (bytes: number) => {
    if ((left -= bytes) >= 0) return;
    throw new Problem(`the group holds over ${digits(maxBytes)} bytes. ${cure}`);
  };
  const declare = budget(maxBytes);
  let declared = 0;
  const within = <R>(at: number, action: () => R): R => {
    try {
      return action();
    } catch (error) {
      throw problemIn(placeOf(index, columns[at] as ChosenColumn), error);
    }
  };
  for (const [at, column] of columns.entries()) {
    within(at, () => {
      const bytes = declaredBytes(group, column);
      declared += bytes;
      declare(bytes);
    });
  }
  const isLazy = declared > MOST_DECODED;

  function* runsOf(values: unknown[][], spent: number): Generator<unknown[][]> {
    const rows = values[0]?.length ?? 0;
    const isHeavy = isLazy || spent > MOST_DECODED;
    for (let start = 0, end = 0; start < rows; start = end) {
      const last = Math.min(rows, start + RUN_LENGTH);
      if (!isHeavy) end = last;
      for (let bytes = 0; end < last && bytes < MOST_BYTES; end++) {
        for (const column of values) bytes += sizeOf(column[end]);
      }
      const run = values.map((column) => column.slice(start, end));
      yield isLazy ? run.map((column, at) => within(at, () => column.map(withText))) : run;
    }
    // V8 learns to make these arrays in its old space, where even dead they keep their values alive.
    for (const column of values) column.fill(null);
    values.fill([]);
  }

  return async (file) => {
    const check = budget(maxBytes);
    let spent = 0;
    const spend = (bytes: number): void => {
      spent += bytes;
      check(bytes);
    };
    const values = [];
    for (const column of columns) {
      try {
        values.push(await valuesOf(file, group, column, spend, isLazy));
      } catch (error) {
        throw problemIn(placeOf(index, column), error);
      }
    }
    return runsOf(values, spent);
  };
}

function recordsFrom(
  columns: readonly ChosenColumn[],
  stored: unknown[][],
  group: number,
): ParquetRecord[] {
  const names = columns.map(({ name }) => name);
  const blank = blankRecord<unknown>(names, null);
  const records = Array.from({ length: stored[0]?.length ?? 0 }, () => ({ ...blank }));
  for (const [at, column] of columns.entries()) {
    try {
      records.forEach(filler(column, stored[at] as unknown[]));
    } catch (error) {
      throw problemIn(placeOf(group, column), error);
    }
  }
  return records;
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
