import * as z from 'zod';
import { fromYaml, yamlFields } from '../../../config/documents/described.js';
import { changeOptions } from '../../../systems/postgres/changes/options.js';
import { defineBlock, type Block } from '../model/block.js';

/** Many steps make null of a field that is missing. */
const jobOptions = { ...changeOptions, wholeRows: { ...changeOptions.wholeRows, default: true } };

export const postgresChangeBlocks: readonly Block[] = [
  defineBlock({
    name: 'postgres.read_changes',
    kind: 'source',
    summary:
      'Reads the rows of PostgreSQL tables, and then their changes. A record is the row, with `c`, ' +
      '`u` or `d` in `__$$opcode` and its table in `__$$table`. A preview shows rows, and makes no slot.',
    options: z.strictObject({
      connection: z.string().min(1).describe('A `postgresql` connection.'),
      ...yamlFields(jobOptions),
    }),
    async plan(options, context) {
      const { planChanges } = await import('./relational/changes.js');
      return planChanges(options.connection, fromYaml(jobOptions, options), context);
    },
  }),
];
