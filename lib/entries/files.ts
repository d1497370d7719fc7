// Sources and sinks for CSV, JSON Lines, Parquet, stdin and stdout.
export { toCsv } from '../../sinks/csv/to-csv.js';
export { deadLetterFile } from '../../sinks/dead-letter-file.js';
export { toJsonLines } from '../../sinks/json-lines.js';
export { toParquet } from '../../sinks/parquet/to-parquet.js';
export { toStdout } from '../../sinks/stdout.js';
export { readCsv } from '../../sources/csv/read-csv.js';
export { readJsonLines } from '../../sources/json-lines/read-json-lines.js';
export { readParquet } from '../../sources/parquet/read-parquet.js';
export { readStdin } from '../../sources/stdin.js';
export { FileError } from '../io/files/file-error.js';

export type { ToCsvOptions } from '../../sinks/csv/to-csv.js';
export type { ToParquetOptions } from '../../sinks/parquet/to-parquet.js';
export type { ParquetType } from '../../sinks/parquet/types.js';
export type { ToStdoutOptions } from '../../sinks/stdout.js';
export type { CsvRecord, NullPadding, ReadCsvOptions } from '../../sources/csv/options.js';
export type { ReadJsonLinesOptions } from '../../sources/json-lines/read-json-lines.js';
export type { ParquetRecord, ReadParquetOptions } from '../../sources/parquet/options.js';
export type { BadRow } from '../io/files/bad-row.js';
export type { Chunk, FileInput } from '../io/files/file-source.js';
export type { FileTarget, OutputStream } from '../io/files/output.js';
export type { FileSinkOptions } from '../io/files/text-sink.js';
