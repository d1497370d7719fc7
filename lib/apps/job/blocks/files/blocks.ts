import { defineBlock, type Block } from '../../model/block.js';
import { objectBlocks } from './object-blocks.js';
import { schemas } from './options.js';
import { writingBlocks } from './write-blocks.js';

const readers = () => import('./read.js');

const LINES = 'Each line holds a JSON object or an array of them, and any other is rejected.';

export const fileBlocks: readonly Block[] = [
  defineBlock({
    name: 'std.read',
    kind: 'source',
    summary: `Reads standard input as it comes. ${LINES}`,
    options: schemas.readStdin,
    plan: async (options, context) => (await readers()).planStdin(options, context),
  }),
  defineBlock({
    name: 'files.read_csv',
    kind: 'source',
    summary:
      'Reads CSV files. Every value is a string, and the cells that a short row lacks are null. ' +
      'A row with too many cells or an open quote is rejected.',
    options: schemas.readCsv,
    plan: async (options, context) => (await readers()).planCsv(options, context),
  }),
  defineBlock({
    name: 'files.read_jsonl',
    kind: 'source',
    summary: `Reads JSON Lines files. ${LINES}`,
    options: schemas.readJsonLines,
    plan: async (options, context) => (await readers()).planJsonLines(options, context),
  }),
  defineBlock({
    name: 'parquet.read',
    kind: 'source',
    summary:
      'Reads Parquet files, or the series beside a path, a record for each row. It holds one row group at a time.',
    options: schemas.readParquet,
    plan: async (options, context) => (await readers()).planParquet(options, context),
  }),
  ...writingBlocks,
  ...objectBlocks,
];
