import * as z from 'zod';
import { MOST_ITEMS } from '../../../../base/options.js';
import { defineBlock } from '../../model/block.js';
import { batchSizeSchema } from '../shared/batch-options.js';
import { appendSchema, namesSchema, textFileSchema, textOptions } from './options.js';

const skipped = z.int().min(0).max(MOST_ITEMS).default(0);

export const readCsvBlock = defineBlock({
  name: 'files.read_csv',
  kind: 'source',
  summary:
    'Reads a CSV file. Every value is a string, and the cells that a short row lacks are null. ' +
    'A row with too many cells or an open quote is rejected.',
  options: z.strictObject({
    file: textFileSchema,
    fields: namesSchema.optional().describe('The names for a file that has no header.'),
    skip: skipped.describe('How many rows to drop after the header.'),
    skip_lines: skipped.describe('How many lines to pass over above the header, such as a title.'),
    delimiter: z
      .string()
      .regex(/^[^\r\n"\uFEFF]+$/, 'takes text without a line end or a double quote')
      .optional()
      .describe('By default a comma, semicolon, tab or bar: whichever fits the first rows.'),
    quotechar: z
      .string()
      .regex(/^\S$/, 'takes one visible character')
      .nullable()
      .default('"')
      .describe(
        'Goes around a cell that holds the delimiter. With null, quotes are ordinary text.',
      ),
    ...textOptions,
    batch_size: batchSizeSchema,
  }),
  async plan(options, context) {
    const { readCsv } = await import('../../../../../sources/csv.js');
    const { planReader, textSettings } = await import('./reader.js');
    const { delimiter: given, quotechar: quote } = options;
    // Outside double quotes YAML leaves the two characters as they are, and errors spell a tab so.
    const delimiter = given?.replace('\\t', '\t');
    if (quote !== null && delimiter?.includes(quote)) {
      context.refuse(['quotechar'], 'The delimiter holds this character too.');
    }
    const settings = {
      ...textSettings(options, context),
      delimiter,
      quote,
      columns: options.fields,
      skipRows: options.skip,
      skipLines: options.skip_lines,
      padShortRows: 'null',
    } as const;
    return planReader(options, context, (path, common) =>
      readCsv(path, { ...settings, ...common }),
    );
  },
});

export const writeCsvBlock = defineBlock({
  name: 'files.write_csv',
  kind: 'writer',
  summary:
    'Writes records as CSV under a header, with nested values as JSON. ' +
    'A record with a field that the header lacks is rejected.',
  options: z.strictObject({
    file: textFileSchema,
    columns: namesSchema
      .optional()
      .describe("By default the header of the file being added to, or the first record's fields."),
    delimiter: z.enum([',', ';', '\t', '|']).default(',').describe('Goes between the cells.'),
    escape_formulas: z
      .boolean()
      .default(true)
      .describe('Puts an apostrophe before a cell that a spreadsheet would run as a formula.'),
    append: appendSchema,
  }),
  async plan(options, context) {
    const { toCsv } = await import('../../../../../sinks/csv.js');
    const { planTextWriter } = await import('./writer.js');
    const { columns, delimiter, escape_formulas: escapeFormulas } = options;
    return planTextWriter(options, context, (path, common) =>
      toCsv(path, { ...common, columns, delimiter, escapeFormulas }),
    );
  },
});
