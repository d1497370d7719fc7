import * as z from 'zod';
import { text } from '../../../../base/options.js';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { toCsvOptions } from '../../../../io/codecs/csv/sink-options.js';
import {
  toParquetOptions,
  typeRule,
  typesRule,
} from '../../../../io/codecs/parquet/sink-options.js';
import { appendOptions, rollingOptions } from '../../../../io/codecs/sink-options.js';
import { connectionField } from './bucket.js';

const FILE = "One file, with no wildcards. A relative path starts in the project's `data` folder.";
const file = schemaOf(text).describe(`${FILE} A name that ends in \`.gz\` means gzip.`);

const append = {
  ...appendOptions.append,
  defaultInWords: 'on if the input resumes, as a stream or an incremental read does',
  means: `${appendOptions.append.means} Dead letters are always appended.`,
};

/** The connectors' options as the blocks take them. */
export const described = { writeCsv: toCsvOptions, rolling: rollingOptions };

const place = { file, connection: connectionField };
const rolling = yamlFields(described.rolling);

const parquetWriting = {
  append: {
    ...toParquetOptions.append,
    means:
      'Keeps the existing rows, by rewriting the file. Unless you set it, a file that ' +
      'reaches 4 MB continues as a series of files if the input is resumable.',
    defaultInWords: 'on, unless it rolls or has partitions',
  },
  rollMs: {
    ...rollingOptions.rollMs,
    default: 1000,
    defaultInWords: '1,000',
    yaml: 'flush_ms' as const,
    means:
      'With `append`, how soon new rows are written and acknowledged. A file that is slow to ' +
      'rewrite takes longer. Without `append`, rows are written when the job ends.',
  },
};

const typesSchema = z
  .record(z.string(), schemaOf(typeRule))
  .refine(typesRule.accepts, { error: 'takes at least one column' });

export const schemas = {
  writeCsv: z.strictObject({
    ...place,
    ...yamlFields({ ...described.writeCsv, append }),
    ...rolling,
  }),
  writeJsonLines: z.strictObject({ ...place, ...yamlFields({ append }), ...rolling }),
  writeStdout: z.looseObject({}),
  writeParquet: z.strictObject({
    ...place,
    columns: z
      .union([z.literal('auto'), typesSchema])
      .default('auto')
      .describe(
        'A map from names to types, such as `int64`, `date` or `decimal(10,2)`. With `auto`, each type ' +
          "is the file's own, or else the input's, or else is inferred from the values. A record that does " +
          'not fit is rejected.',
      ),
    ...yamlFields(parquetWriting),
    ...rolling,
  }),
};

/** What `with` holds for one of the blocks. */
export type Given<Name extends keyof typeof schemas> = z.infer<(typeof schemas)[Name]>;
