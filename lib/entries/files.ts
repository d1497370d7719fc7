// Sources and sinks for CSV, JSON Lines, Parquet, stdin and stdout, and for formats and places of your own.
export { writeWith } from '../../sinks/codec.js';
export { toCsv } from '../../sinks/csv.js';
export { deadLetterFile } from '../../sinks/dead-letter-file.js';
export { toJsonLines } from '../../sinks/json-lines.js';
export { toParquet } from '../../sinks/parquet.js';
export { toStdout } from '../../sinks/stdout.js';
export { readWith } from '../../sources/codec.js';
export { readCsv } from '../../sources/csv.js';
export { readDeadLetters } from '../../sources/dead-letters.js';
export { readFiles } from '../../sources/files.js';
export { readJsonLines } from '../../sources/json-lines.js';
export { readParquet } from '../../sources/parquet.js';
export { readStdin } from '../../sources/stdin.js';
export { ExactNumber } from '../base/exact-number.js';
export { linesOf } from '../io/codecs/text.js';
export { parseJson } from '../io/json/parse-json.js';
export { FileError } from '../io/locations/file-error.js';

export type { ToStdoutOptions } from '../../sinks/stdout.js';
export type {
  BadRow,
  Chunk,
  CodecInput,
  FileCodec,
  FileContent,
  FileEncoder,
  OldFile,
} from '../io/codecs/codec.js';
export { TornRecord } from '../io/codecs/codec.js';
export type { CsvRecord, NullPadding, ReadCsvOptions } from '../io/codecs/csv/options.js';
export type { ToCsvOptions } from '../io/codecs/csv/sink-options.js';
export type { ReadJsonLinesOptions } from '../io/codecs/json-lines/options.js';
export type { Decoded, FileSourceOptions, TextOptions } from '../io/codecs/options.js';
export type { ParquetRecord, ReadParquetOptions } from '../io/codecs/parquet/options.js';
export type { ParquetType, ToParquetOptions } from '../io/codecs/parquet/sink-options.js';
export type { CheckpointStore } from '../io/connector/checkpoint.js';
export type { RowLayout } from '../io/connector/dead-letter.js';
export type { FileSinkOptions, PartitionBy, RollingOptions } from '../io/codecs/sink-options.js';
export type { FileTarget } from '../io/files/file-sink.js';
export type { FileInput } from '../io/files/file-source.js';
export type { KeptLetter } from '../io/folders/letters.js';
export type {
  FilePattern,
  FileRecord,
  ReadDeadLettersOptions,
  ReadFilesOptions,
} from '../io/folders/options.js';
export type { FileErrorOptions } from '../io/locations/file-error.js';
export type {
  Awaitable,
  FileDraft,
  FileLocation,
  FileOutput,
  ListedFile,
  LocationUse,
  SeekableFile,
} from '../io/locations/location.js';
export type { OutputStream } from '../io/locations/stream.js';
