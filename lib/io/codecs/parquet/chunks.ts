import type { ColumnMetaData, DecodedArray, ParquetParsers, RowGroup, SchemaTree } from 'hyparquet';
import type { SeekableFile } from '../../locations/location.js';
import type { ChosenColumn, Leaf } from './columns.js';
import {
  assembleColumn,
  getMaxDefinitionLevel,
  getMaxRepetitionLevel,
  isFlatColumn,
  readColumn,
} from './hyparquet-internals.js';
import { parsers } from './leaves.js';
import { lazyParsers } from './long-text.js';
import { CheckedPages } from './pages.js';
import { demand, isWithin } from './problem.js';
import { readerOf } from './thrift.js';

/** A longer array ends the process. */
const MOST_VALUES = 100_000_000;
/** What a value takes in an array, even one that takes next to nothing in the file. */
const VALUE_BYTES = 8;

const MISMATCH = 'the footer describes it wrongly';

type AsyncPages = ReturnType<typeof readColumn>;
type Spend = (bytes: number) => void;

function chunkOf({ columns }: RowGroup, { index, names, schemaPath }: Leaf): ColumnMetaData {
  const { meta_data: chunk, file_path, crypto_metadata } = columns[index] ?? {};
  demand(!crypto_metadata, 'it is encrypted');
  demand(!file_path, 'its data is in another file');
  demand(chunk && chunk.type === schemaPath.at(-1)?.element.type, MISMATCH);
  demand(chunk.path_in_schema.join('.') === names.join('.'), MISMATCH);
  const { num_values, total_compressed_size, total_uncompressed_size } = chunk;
  demand(
    num_values >= 0n && total_compressed_size >= 0n && total_uncompressed_size >= 0n,
    MISMATCH,
  );
  demand(num_values <= MOST_VALUES, 'it has over 100,000,000 values. Write smaller row groups');
  return chunk;
}

/** The least that a column takes in memory, going by the footer. */
export function declaredBytes(group: RowGroup, { leaves }: ChosenColumn): number {
  return leaves.reduce((sum, leaf) => {
    const { num_values, total_compressed_size, total_uncompressed_size } = chunkOf(group, leaf);
    const sizes = [total_compressed_size, total_uncompressed_size].map(Number);
    return sum + Math.max(...sizes, VALUE_BYTES * Number(num_values));
  }, 0);
}

/** A column's stored value in each row of a group. If it `isLazy`, its long text is left as bytes. */
export async function valuesOf(
  file: SeekableFile,
  group: RowGroup,
  { tree, leaves, convert }: ChosenColumn,
  spend: Spend,
  isLazy: boolean,
): Promise<unknown[]> {
  const rows = Number(group.num_rows);
  const decoded = new Map<string, AsyncPages>();
  for (const leaf of leaves) {
    const chunk = chunkOf(group, leaf);
    // Some writers give 0 where there is no dictionary.
    const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
    const length = Number(chunk.total_compressed_size);
    demand(isWithin(start, file.size - length), 'the footer places it outside the file');
    const pages = decode(
      await file.read(start, length),
      chunk,
      leaf,
      spend,
      isLazy ? lazyParsers : parsers,
    );
    const found = pages.numRows ?? pages.data.reduce((sum, page) => sum + page.length, 0);
    demand(found === rows, `it has ${found} rows, but the footer gives ${rows}`);
    if (isFlatColumn(leaf.schemaPath)) return joined(pages.data, rows);
    decoded.set(String(leaf.index), pages);
  }
  const values = assembleColumn(tree, decoded, parsers, 0, rows) as unknown[];
  return convert ? values.map(convert) : values;
}

function joined(pages: readonly DecodedArray[], rows: number): unknown[] {
  if (pages.length === 1 && Array.isArray(pages[0])) return pages[0];
  const values = new Array<unknown>(rows);
  let row = 0;
  for (const page of pages) for (let at = 0; at < page.length; at++) values[row++] = page[at];
  return values;
}

function decode(
  bytes: Uint8Array,
  chunk: ColumnMetaData,
  leaf: Leaf,
  spend: Spend,
  parsers: ParquetParsers,
): AsyncPages {
  const { type, codec, path_in_schema: pathInSchema } = chunk;
  const { schemaPath, convert, isJson } = leaf;
  const { element } = schemaPath.at(-1) as SchemaTree;
  const values = Number(chunk.num_values);
  const pages = new CheckedPages(bytes, {
    ...{ type, codec, values, spend },
    maxRepetition: getMaxRepetitionLevel(schemaPath),
    maxDefinition: getMaxDefinitionLevel(schemaPath),
  });
  const compressors = { [codec]: pages.decompress };
  const decoded = readColumn(
    readerOf(pages.bytes),
    { groupStart: 0, groupRows: values, selectStart: 0, selectEnd: Infinity },
    { type, codec, pathInSchema, element, schemaPath, parsers, compressors, utf8: false },
  );
  const hasGap = (page: DecodedArray): boolean => Array.isArray(page) && page.includes(undefined);
  demand(!decoded.data.some(hasGap), 'a page lacks values, or names one that its dictionary lacks');
  if (!convert && !isJson) return decoded;
  const converted = (value: unknown): unknown => {
    if (value === null) return null;
    // It is parsed for each row, or rows with one entry of a dictionary would share an object.
    if (isJson) spend((value as string).length);
    return convert ? convert(value) : value;
  };
  return {
    ...decoded,
    data: decoded.data.map((page) => Array.from<unknown, unknown>(page, converted)),
  };
}
