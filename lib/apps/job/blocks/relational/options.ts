import * as z from 'zod';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import {
  CHECKPOINT_TABLE,
  checkpointNameRule,
  incrementalOptions,
  readOptions,
  writeOptions,
} from '../../../../systems/sql/options.js';

export const DEFAULT_FILE = 'sluice.db';
/** The field that names the table of a captured change. */
export const TABLE = '__$$table';
export const MOST_MATCHES = 10_000;

const text = z.string().min(1);
const onePair = z
  .record(z.string(), text)
  .refine((pair) => Object.keys(pair).length === 1, 'takes one name in each item');
const namesOrPairs = z.array(z.union([text, onePair])).max(2000);

const place = {
  connection: z
    .string()
    .optional()
    .describe(
      `A \`postgresql\`, \`mysql\` or \`sqlite\` connection. By default, \`${DEFAULT_FILE}\` in the data folder.`,
    ),
  schema: text.optional().describe("The table's schema. By default, the connection's."),
  table: text.describe("The table's name, as the database spells it."),
};

export const readSchema = z.strictObject({
  ...place,
  columns: namesOrPairs
    .optional()
    .describe('What to read, each a name or `field: column`. By default, every column.'),
  incremental: z
    .strictObject({
      ...yamlFields(incrementalOptions),
      checkpoint: schemaOf(checkpointNameRule)
        .optional()
        .describe(`Its name in \`${CHECKPOINT_TABLE}\`. By default, the job's and the table's.`),
    })
    .optional()
    .describe(readOptions.incremental.means),
  ...yamlFields(readOptions),
});

export const writeSchema = z.strictObject({
  ...place,
  load_strategy: z
    .enum(['APPEND', 'REPLACE', 'UPSERT', 'TYPE2'])
    .optional()
    .describe(
      'How records are combined with the stored rows. `APPEND`, unless there is an `opcode_field`.',
    ),
  opcode_field: text
    .optional()
    .describe('The field that says what to do: `c` and `u` upsert, and `d` deletes.'),
  keys: namesOrPairs
    .optional()
    .describe('The columns that identify a row, each a name or `column: path`.'),
  mapping: namesOrPairs
    .optional()
    .describe(
      'The other columns, in the same form as `keys`. By default, each field goes to the column of its name.',
    ),
  foreach: z
    .string()
    .regex(/^[^:]+:.+$/s, 'takes the form name: expression')
    .optional()
    .describe(
      'Writes a copy of the record for each element of an array. `line: lines[]` puts each element in the field `line`.',
    ),
  ...yamlFields(writeOptions),
  active_record_indicator: text
    .optional()
    .describe("For `TYPE2`, the SQL condition that a key's current row meets."),
  inactive_record_mapping: z
    .array(
      z.strictObject({
        source: text.describe('An SQL expression.'),
        target: text.describe('The column to set.'),
      }),
    )
    .optional()
    .describe('For `TYPE2`, the values to set when a row stops being current.'),
  create_table: z
    .boolean()
    .default(false)
    .describe('Creates a missing table, with types from the first batch and `keys` as its key.'),
});

export const lookupSchema = z.strictObject({
  ...place,
  table: place.table.optional(),
  query: text.optional().describe('A select, in place of `table`. It may use `incoming.FIELD`.'),
  condition: text
    .optional()
    .describe('An SQL condition on `lookup.COLUMN` and `incoming.FIELD`, whose value is bound.'),
  order_by: z
    .array(text)
    .default([])
    .describe('Columns that order the matches. Each may end in ` desc`.'),
  fields: namesOrPairs
    .optional()
    .describe('What to add, each a name or `path: column`. By default, every column.'),
  multiple_match_policy: z
    .enum(['first', 'last', 'all'])
    .default('first')
    .describe(
      `What to do if several rows match. \`all\` emits a record for each, up to ${MOST_MATCHES}.`,
    ),
});

type NamesOrPairs = z.infer<typeof namesOrPairs>;
export type ReadOptions = z.infer<typeof readSchema>;
export type WriteOptions = z.infer<typeof writeSchema>;
export type LookupOptions = z.infer<typeof lookupSchema>;

/** Each item as what it sets, and where that comes from. */
export const pairsOf = (items: NamesOrPairs = []): [target: string, source: string][] =>
  items.flatMap((item) => (typeof item === 'string' ? [[item, item]] : Object.entries(item)));
