import * as z from 'zod';
import { LONGEST_DELAY_MS } from '../../../../base/options.js';
import { MEGABYTE } from '../../../../io/codecs/record-size.js';
import { defineBlock } from '../../model/block.js';
import { batchSizeSchema } from '../shared/batch-options.js';
import { fileSchema, namesSchema } from './options.js';

const typeSchema = z.enum([
  'string',
  'boolean',
  'int32',
  'int64',
  'double',
  'timestamp',
  'bytes',
  'json',
]);

export const readParquetBlock = defineBlock({
  name: 'parquet.read',
  kind: 'source',
  summary: 'Reads a Parquet file, a record for each row. It holds one row group at a time.',
  options: z.strictObject({
    file: fileSchema,
    columns: namesSchema.optional().describe('The columns to read. All by default.'),
    binary_as_text: z
      .boolean()
      .default(false)
      .describe('Reads binary columns as UTF-8, for old files that do not mark their text.'),
    max_row_group_bytes: z
      .int()
      .min(1)
      .default(1024 * MEGABYTE)
      .describe('A file with a larger row group, uncompressed, is refused.'),
    batch_size: batchSizeSchema,
  }),
  plan: async (options, context) => (await import('./parquet.js')).planRead(options, context),
});

export const writeParquetBlock = defineBlock({
  name: 'parquet.write',
  kind: 'writer',
  summary:
    'Adds records to a Parquet file, each whole as JSON in the column `data`, unless `columns` is ' +
    'set. It writes the file anew with its old rows, and takes no `retry` or `timeout_ms`.',
  options: z.strictObject({
    file: fileSchema,
    columns: z
      .union([
        z.literal('auto'),
        z.record(z.string(), typeSchema).refine((types) => Object.keys(types).length > 0, {
          error: 'takes at least one column',
        }),
      ])
      .optional()
      .describe(
        "A column for each field: a map from names to types, or `auto` for the file's own " +
          "columns or else the first batch's. A record that does not fit is rejected.",
      ),
    append: z.boolean().default(true).describe('Keeps the rows that the file has.'),
    flush_ms: z
      .int()
      .min(1)
      .max(LONGEST_DELAY_MS)
      .default(1000)
      .describe(
        'With `append`, how soon new rows are in the file, and so acknowledged. It is longer for ' +
          'a file that is slow to write anew. Without `append`, that is when the job ends.',
      ),
  }),
  plan: async (options, context) => (await import('./parquet.js')).planWrite(options, context),
});
