import { defineBlock, type Block } from '../../model/block.js';
import { lookupSchema, readSchema, writeSchema } from './options.js';

export const relationalBlocks: readonly Block[] = [
  defineBlock({
    name: 'relational.read',
    kind: 'source',
    summary: 'Reads a table: once, from where the last run stopped, or as rows are added.',
    options: readSchema,
    plan: async (options, context) => (await import('./read.js')).planRead(options, context),
  }),
  defineBlock({
    name: 'relational.write',
    kind: 'writer',
    summary: 'Writes records to a table, in one transaction for each batch.',
    options: writeSchema,
    plan: async (options, context) => (await import('./write.js')).planWrite(options, context),
  }),
  defineBlock({
    name: 'relational.lookup',
    kind: 'transform',
    summary: 'Adds to each record the columns of the rows that match it.',
    options: lookupSchema,
    plan: async (options, context) => (await import('./lookup.js')).planLookup(options, context),
  }),
];
