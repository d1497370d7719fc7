import * as z from 'zod';
import { defineBlock } from '../../model/block.js';

const options = z.strictObject({
  path: z.string().min(1).describe("The module's file, from the project's folder."),
  export: z.string().min(1).default('default').describe('The name of the function in it.'),
  options: z.unknown().optional().describe('Anything, for the second argument of the function.'),
  writes: z
    .boolean()
    .default(false)
    .describe('The function changes something outside the job, so a preview does not call it.'),
});

export const userModule = defineBlock({
  name: 'module',
  kind: 'transform',
  summary:
    'Calls your function with a copy of each record and `{ options, signal }`. It returns or ' +
    'resolves to a record, an array of records, or null to drop the record.',
  options,
  plan: async (given, context) => (await import('./module-plan.js')).planModule(given, context),
});
