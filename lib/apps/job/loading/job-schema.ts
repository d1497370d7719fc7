import * as z from 'zod';
import type { BlockKind } from '../model/block.js';
import { jobOptionsSchema, stepOptionsSchema } from '../model/step-schema.js';

/** What is in `with` is for the block's own schema to check. */
export const useSchema = z.strictObject({
  uses: z.string().describe('The name of a block.'),
  with: z.unknown().optional().describe("The block's options, as a map."),
});

export const stepSchema = useSchema.extend(stepOptionsSchema.shape);

const block = z.looseObject({});

export const jobSchema = z.strictObject({
  input: block.describe('A source, as `uses` and `with`.'),
  steps: z.array(block).min(1).describe('Transforms and writers, in the order in which they run.'),
  dead_letter: block.optional().describe('A writer for rejected records, as `uses` and `with`.'),
  ...jobOptionsSchema.shape,
});

/** A block that lets unknown options pass must not let a misplaced step option pass too. */
export function strayStepOptions(options: z.ZodType): string[] {
  if (!(options instanceof z.ZodObject) || !(options.def.catchall instanceof z.ZodUnknown))
    return [];
  return Object.keys(stepOptionsSchema.shape).filter((key) => !Object.hasOwn(options.shape, key));
}

/** The kinds of block that each key of a job takes. */
export const kindsAt = {
  input: ['source'],
  steps: ['transform', 'writer'],
  dead_letter: ['writer'],
} as const satisfies Record<string, readonly BlockKind[]>;
