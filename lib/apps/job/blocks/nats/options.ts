import * as z from 'zod';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { readOptions, subjectRule, writeOptions } from '../../../../systems/nats/options.js';

const connection = z.string().describe('The name of a `nats` connection.');
const name = z.string().regex(/^[^\s.*>/\\]+$/, 'takes a name with no space or any of . * > / \\');

export const readSchema = z.strictObject({
  connection,
  stream_name: name.describe('The stream, which must exist.'),
  consumer: name
    .optional()
    .describe(
      'A durable consumer, made at the start of the stream if it is missing. ' +
        "By default `sluice_` and the job's name. Jobs with one consumer share its messages.",
    ),
  subject: z
    .string()
    .regex(/^\S+$/, 'takes a subject with no space')
    .optional()
    .describe('Reads only this subject, which may have wildcards.'),
  ...yamlFields(readOptions),
});

export const writeSchema = z.strictObject({
  connection,
  subject: z.union([schemaOf(subjectRule), expressionSchema]).describe(writeOptions.subject.means),
  message_id: expressionSchema.optional().describe(writeOptions.messageId.means),
});

export type ReadOptions = z.infer<typeof readSchema>;
export type WriteOptions = z.infer<typeof writeSchema>;
