import { defineBlock, type Block } from '../../model/block.js';
import { schemas } from './write-options.js';

const writers = () => import('./write.js');

export const writingBlocks: readonly Block[] = [
  defineBlock({
    name: 'std.write',
    kind: 'writer',
    summary: 'Prints each record as a line of JSON.',
    options: schemas.writeStdout,
    plan: async (options, context) => (await writers()).planStdout(options, context),
  }),
  defineBlock({
    name: 'files.write_csv',
    kind: 'writer',
    summary:
      'Writes records as CSV under a header, with nested values as JSON. ' +
      'A record with a field that the header lacks is rejected.',
    options: schemas.writeCsv,
    plan: async (options, context) => (await writers()).planCsv(options, context),
  }),
  defineBlock({
    name: 'files.write_jsonl',
    kind: 'writer',
    summary:
      'Writes each record as a line of JSON. As `dead_letter`, it makes the file with the first letter.',
    options: schemas.writeJsonLines,
    plan: async (options, context) => (await writers()).planJsonLines(options, context),
  }),
  defineBlock({
    name: 'parquet.write',
    kind: 'writer',
    summary:
      'Adds records to a Parquet file, with a column for each field. ' +
      'It writes the file anew with its old rows, and takes no `retry` or `timeout_ms`.',
    options: schemas.writeParquet,
    plan: async (options, context) => (await writers()).planParquet(options, context),
  }),
];
