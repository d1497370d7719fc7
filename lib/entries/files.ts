// Sources and sinks for CSV, JSON Lines, Parquet, stdin and stdout.
export { toCsv } from '../../sinks/csv.js';
export { deadLetterFile } from '../../sinks/dead-letter-file.js';
export { toJsonLines } from '../../sinks/json-lines.js';
export { toParquet } from '../../sinks/parquet.js';
export { toStdout } from '../../sinks/stdout.js';
export { readCsv } from '../../sources/csv.js';
export { readJsonLines } from '../../sources/json-lines.js';
export { readParquet } from '../../sources/parquet.js';
export { readStdin } from '../../sources/stdin.js';
export { FileError } from '../io/locations/file-error.js';

export type { ToCsvOptions } from '../../sinks/csv.js';
export type { ToParquetOptions } from '../../sinks/parquet.js';
export type { ParquetType } from '../io/codecs/parquet/types.js';
export type { ToStdoutOptions } from '../../sinks/stdout.js';
export type { CsvRecord, NullPadding, ReadCsvOptions } from '../io/codecs/csv/options.js';
export type { ReadJsonLinesOptions } from '../../sources/json-lines.js';
export type { ParquetRecord, ReadParquetOptions } from '../io/codecs/parquet/options.js';
export type { BadRow } from '../io/files/bad-row.js';
export type { Chunk, FileInput } from '../io/files/file-source.js';
export type { FileTarget, OutputStream } from '../io/locations/location.js';
export type { FileSinkOptions } from '../io/files/text-sink.js';
