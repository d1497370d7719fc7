import * as z from 'zod';
import { text } from '../../../../base/options.js';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { readCsvOptions, toCsvOptions } from '../../../../io/codecs/csv/options.js';
import { readJsonLinesOptions } from '../../../../io/codecs/json-lines/options.js';
import { appendOptions, textOptions } from '../../../../io/codecs/options.js';
import {
  readParquetOptions,
  toParquetOptions,
  typeRule,
  typesRule,
} from '../../../../io/codecs/parquet/options.js';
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

const append = {
  ...appendOptions.append,
  defaultInWords: 'on if the input resumes, as a stream or an incremental read does',
  means: `${appendOptions.append.means} Dead letters are always added.`,
};

/** The connectors' options as the blocks take them. */
export const described = {
  readCsv: { ...readCsvOptions, encoding },
  readJsonLines: { ...readJsonLinesOptions, encoding },
  readStdin: { ...readJsonLinesOptions, encoding, flushMs: streamSourceOptions.flushMs },
  readParquet: readParquetOptions,
  writeCsv: toCsvOptions,
};

const parquetWriting = {
  append: {
    ...toParquetOptions.append,
    means:
      'Adds to the rows that the file has, by writing it anew. Unless you set it, a file of ' +
      '4 MB goes on as a series of files if the input resumes.',
    defaultInWords: 'on',
  },
  rollMs: {
    ...toParquetOptions.rollMs,
    default: 1000,
    defaultInWords: '1,000',
    yaml: 'flush_ms' as const,
    means:
      'With `append`, how soon new rows are in the file, and so acknowledged. It is longer for ' +
      'a file that is slow to write anew. Without `append`, that is when the job ends.',
  },
};

const typesSchema = z
  .record(z.string(), schemaOf(typeRule))
  .refine(typesRule.accepts, { error: 'takes at least one column' });

export const schemas = {
  readCsv: z.strictObject({ file, ...yamlFields(described.readCsv) }),
  readJsonLines: z.strictObject({ file, ...yamlFields(described.readJsonLines) }),
  readStdin: z.strictObject(yamlFields(described.readStdin)),
  readParquet: z.strictObject({ file, ...yamlFields(described.readParquet) }),
  writeCsv: z.strictObject({ file, ...yamlFields({ ...described.writeCsv, append }) }),
  writeJsonLines: z.strictObject({ file, ...yamlFields({ append }) }),
  writeStdout: z.looseObject({}),
  writeParquet: z.strictObject({
    file,
    columns: z
      .union([z.literal('auto'), typesSchema])
      .default('auto')
      .describe(
        'A map from names to types, such as `int64`, `date` or `decimal(10,2)`. With `auto`, each type ' +
          "is the file's own, or else the input's, or else goes by the values. A record that does " +
          'not fit is rejected.',
      ),
    ...yamlFields(parquetWriting),
  }),
};

/** What `with` holds for one of the blocks. */
export type Given<Name extends keyof typeof schemas> = z.infer<(typeof schemas)[Name]>;
