import * as z from 'zod';
import { defineBlock } from '../../model/block.js';
import { batchSizeSchema, flushMsSchema } from '../shared/batch-options.js';
import { warnOfStrayOptions } from '../shared/stray-options.js';
import { appendSchema, textFileSchema, textOptions } from './options.js';

const LINES = 'Each line holds a JSON object or an array of them, and any other is rejected.';

export const stdReadBlock = defineBlock({
  name: 'std.read',
  kind: 'source',
  summary: `Reads standard input as it comes. ${LINES}`,
  options: z.strictObject({
    ...textOptions,
    batch_size: batchSizeSchema,
    flush_ms: flushMsSchema,
  }),
  plan: async (options, context) => (await import('./read-json.js')).planStdin(options, context),
});

export const readJsonLinesBlock = defineBlock({
  name: 'files.read_jsonl',
  kind: 'source',
  summary: `Reads a JSON Lines file. ${LINES}`,
  options: z.strictObject({ file: textFileSchema, ...textOptions, batch_size: batchSizeSchema }),
  plan: async (options, context) => (await import('./read-json.js')).planFile(options, context),
});

export const stdWriteBlock = defineBlock({
  name: 'std.write',
  kind: 'writer',
  summary: 'Prints each record as a line of JSON.',
  options: z.looseObject({}),
  async plan(options, context) {
    warnOfStrayOptions(options, {}, context);
    const { toStdout } = await import('../../../../../sinks/stdout.js');
    const { writeInTurn } = await import('./writer.js');
    return { isSingle: true, write: writeInTurn(toStdout) };
  },
});

export const writeJsonLinesBlock = defineBlock({
  name: 'files.write_jsonl',
  kind: 'writer',
  summary:
    'Writes each record as a line of JSON. As `dead_letter`, it makes the file with the first letter.',
  options: z.strictObject({ file: textFileSchema, append: appendSchema }),
  async plan(options, context) {
    const { toJsonLines } = await import('../../../../../sinks/json-lines.js');
    const { deadLetterFile } = await import('../../../../../sinks/dead-letter-file.js');
    const { planTextWriter } = await import('./writer.js');
    const plan = await planTextWriter(options, context, toJsonLines);
    return { ...plan, deadLetters: () => deadLetterFile(plan.path) };
  },
});
