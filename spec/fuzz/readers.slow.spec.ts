import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { asBytes, counts, mutated, oneOf } from './inputs/bytes.js';
import { deepJson, JSON_TOKENS, ODD_KEYS, oddValue } from './inputs/data.js';
import { parquetFiles } from './inputs/parquet.js';
import { demandValueOr } from './refusal.js';
import { sandbox } from './sandbox.js';
import { NO_TIMEOUT, search } from './search.js';

const CSV_TOKENS = [',', ';', '\t', '|', '"', '""', ',"', '"\n', '\n', '\r', '\r\n', ' ', 'a\n'];

const quoted = (cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
const table = fc
  .uniqueArray(oneOf(ODD_KEYS), { minLength: 1, maxLength: 4 })
  .chain((names) => {
    const row = fc.tuple(...names.map(() => oneOf(['1', '', 'é😀', 'a,b', 'a"b', 'a\nb'])));
    return fc.array(row, { maxLength: 12 }).map((rows) => [names, ...rows]);
  })
  .map((rows) => rows.map((cells) => `${cells.map(quoted).join()}\n`).join(''));

const wideTable = fc.tuple(counts(2000), counts(2000)).map(([width, height]) => {
  const names = Array.from({ length: width }, (_, column) => `c${column}`);
  return `${names.join()}\n${'1,2\n'.repeat(height)}`;
});

const jsonLines = fc
  .array(oddValue, { minLength: 1, maxLength: 4 })
  .map((values) => values.map((value) => `${JSON.stringify(value)}\n`).join(''));

const shared = {
  encoding: oneOf(['utf-8', 'utf-16le', 'windows-1252', 'shift_jis']),
  maxRecordBytes: oneOf([1, 20, 70_000]),
  onError: oneOf(['fail', 'skip']),
};
const some = (options) => fc.record({ ...shared, ...options }, { requiredKeys: [] });

const FORMATS = {
  csv: {
    bytes: fc.oneof({ weight: 9, arbitrary: mutated(table, CSV_TOKENS) }, asBytes(wideTable)),
    options: some({
      delimiter: oneOf([',', ';', ', ', '||', '\\']),
      quote: oneOf([null, "'", '*']),
      columns: oneOf([['a'], ['__proto__', 'b']]),
      skipLines: fc.nat(3),
      padShortRows: oneOf([true, 'null']),
    }),
  },
  'json-lines': {
    bytes: fc.oneof({ weight: 4, arbitrary: mutated(jsonLines, JSON_TOKENS) }, asBytes(deepJson)),
    options: some({ splitArrays: fc.boolean() }),
  },
};

const AT_A_LINE = /^(\S+input|readStdin), line \d+: /;
const IN_THE_FILE = /^\S+input(\.gz)?(, line \d+)?: /;

describe.each(Object.entries(FORMATS))('reading %s', (format, { bytes, options }) => {
  it('gives the same records from a file as from stdin, or refuses a line', NO_TIMEOUT, () => {
    const read = sandbox('readers', 'text');
    const inputs = fc.record({
      bytes,
      options: fc.oneof(fc.constant({}), options),
      chunkSize: oneOf([1, 3, 64, 70_000]),
    });
    return search(inputs, async (input) => {
      const fromFile = await read({ ...input, format, via: 'input' });
      const fromStdin = await read({ ...input, format, via: 'stdin' });
      demandValueOr('FileError', AT_A_LINE, fromFile);
      demandValueOr('FileError', AT_A_LINE, fromStdin);
      expect(fromStdin.value).toBe(fromFile.value);
    });
  });
});

it('reads or refuses a damaged gzip file', NO_TIMEOUT, () => {
  const read = sandbox('readers', 'text');
  const inputs = fc.record({
    bytes: mutated(fc.oneof(table, jsonLines).map((text) => gzipSync(text))),
    format: oneOf(Object.keys(FORMATS)),
  });
  return search(inputs, async (input) => {
    demandValueOr('FileError', IN_THE_FILE, await read({ ...input, via: 'input.gz' }));
  });
});

it('reads or refuses a damaged Parquet file', NO_TIMEOUT, () => {
  const read = sandbox('readers', 'parquet');
  return search(fc.record({ bytes: parquetFiles }), async (input) => {
    demandValueOr('FileError', IN_THE_FILE, await read(input));
  });
});
