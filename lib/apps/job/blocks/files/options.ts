import * as z from 'zod';
import { text } from '../../../../base/options.js';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { readCsvOptions } from '../../../../io/codecs/csv/options.js';
import { readJsonLinesOptions } from '../../../../io/codecs/json-lines/options.js';
import { textOptions } from '../../../../io/codecs/options.js';
import { readParquetOptions } from '../../../../io/codecs/parquet/options.js';
import { streamSourceOptions } from '../../../../io/connector/options.js';

const FILE = "One file, with no wildcards. A relative path begins in the project's `data` folder.";
const file = schemaOf(text).describe(`${FILE} A name that ends in \`.gz\` means gzip.`);

/** A job may spell it as Python does. */
const encoding = {
  ...textOptions.encoding,
  ...text,
  means:
    "Python's or the web's name for it, such as `latin-1`, `cp1252` or `utf-16`, which is " +
    'little-endian. A byte order mark overrules it.',
};

/** The connectors' options as the blocks take them. */
export const described = {
  readCsv: { ...readCsvOptions, encoding },
  readJsonLines: { ...readJsonLinesOptions, encoding },
  readStdin: { ...readJsonLinesOptions, encoding, flushMs: streamSourceOptions.flushMs },
  readParquet: readParquetOptions,
};

export const schemas = {
  readCsv: z.strictObject({ file, ...yamlFields(described.readCsv) }),
  readJsonLines: z.strictObject({ file, ...yamlFields(described.readJsonLines) }),
  readStdin: z.strictObject(yamlFields(described.readStdin)),
  readParquet: z.strictObject({ file, ...yamlFields(described.readParquet) }),
};

/** What `with` holds for one of the blocks. */
export type Given<Name extends keyof typeof schemas> = z.infer<(typeof schemas)[Name]>;
