import type { Observable } from 'rxjs';
import { messageOf } from '../lib/base/errors.js';
import { callable, checkOptions, flag, type Rules } from '../lib/base/options.js';
import { linesOf } from '../lib/io/codecs/lines.js';
import { MAX_RECORD_BYTES, recordBytesRule } from '../lib/io/codecs/record-size.js';
import { encodingRule } from '../lib/io/codecs/text.js';
import { streamSourceOptions, type StreamSourceOptions } from '../lib/io/connector/options.js';
import type { BadRow } from '../lib/io/files/bad-row.js';
import {
  fileSource,
  type FileInput,
  type Pass,
  type ProgressOptions,
} from '../lib/io/files/file-source.js';
import { parseJson } from '../lib/io/json/parse-json.js';
import { FileError } from '../lib/io/locations/file-error.js';
import { onErrorRule, type OnError } from '../lib/kernel/flow/on-error.js';
import { isPromiseLike } from '../lib/kernel/flow/reader.js';

export interface ReadJsonLinesOptions<T = unknown> extends StreamSourceOptions, ProgressOptions {
  /** Checks a parsed value and gives the record. If it fails, the line is a bad row. */
  readonly decode?: (value: unknown) => T | PromiseLike<T>;
  /** A line that holds an array gives a record for each element. By default it is one record. */
  readonly splitArrays?: boolean;
  /** Any name that `TextDecoder` knows. `'utf-8'` by default. */
  readonly encoding?: string;
  /** A longer line fails the run, whatever `onError` says. 16 MB by default. */
  readonly maxRecordBytes?: number;
  /** What becomes of a bad row. `'skip'` reports each as a process warning. */
  readonly onError?: OnError<BadRow>;
}

const rules: Rules<ReadJsonLinesOptions> = {
  ...streamSourceOptions,
  decode: callable,
  onProgress: callable,
  splitArrays: flag,
  encoding: encodingRule,
  maxRecordBytes: recordBytesRule,
  onError: onErrorRule,
};

/**
 * Reads a file or stream with a JSON value on each line, on demand, in batches of `batchSize`.
 * A path that ends in `.gz` is unzipped. An integer too large for a number becomes a bigint.
 *
 * It holds the batch being filled and about a megabyte of the file, or one line if that is larger.
 */
export function readJsonLines<T = unknown>(
  input: FileInput,
  options: ReadJsonLinesOptions<T> = {},
): Observable<T[]> {
  return jsonLinesSource('readJsonLines', input, options);
}

/** `kind` is the function that the user called, for errors and stats. */
export function jsonLinesSource<T>(
  kind: string,
  input: FileInput,
  options: ReadJsonLinesOptions<T>,
): Observable<T[]> {
  checkOptions<ReadJsonLinesOptions>(kind, options, rules);
  return fileSource(kind, input, options, (pass) => recordsOf(pass, options));
}

async function* recordsOf<T>(pass: Pass, options: ReadJsonLinesOptions<T>): AsyncGenerator<T[]> {
  const { encoding = 'utf-8', maxRecordBytes = MAX_RECORD_BYTES, splitArrays, onError } = options;
  const { decode = (value) => value as T } = options;
  let line = 0;
  for await (const lines of linesOf(pass, encoding, maxRecordBytes)) {
    let records: T[] = [];
    for (const text of lines) {
      line++;
      // This also takes off the byte order mark that a joined file keeps.
      const json = text.trim();
      if (json === '') continue;
      const before = records.length;
      let value: unknown;
      try {
        value = parseJson(json);
        for (const part of splitArrays && Array.isArray(value) ? value : [value]) {
          const record = decode(part);
          records.push(isPromiseLike(record) ? await record : record);
        }
      } catch (cause) {
        // Yielding first also lets a run that has ended stop here, before `onError` is called.
        yield records.slice(0, before);
        records = [];
        const error = new FileError(pass.file, line, explain(cause, value), { cause });
        await pass.divert({ line, text }, error, onError);
      }
    }
    yield records;
  }
}

function explain(cause: unknown, parsed: unknown): string {
  if (parsed !== undefined) return `decode refused this record: ${messageOf(cause)}`;
  if (cause instanceof RangeError) return `this record cannot be taken: ${cause.message}.`;
  return `this is not JSON (${messageOf(cause)}). Put one whole value on each line, as jq -c does.`;
}
