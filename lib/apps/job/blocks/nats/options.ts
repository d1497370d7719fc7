import * as z from 'zod';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { batchSizeSchema, flushMsSchema } from '../shared/batch-options.js';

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
  allow_max_deliver: z
    .boolean()
    .default(false)
    .describe(
      'Takes a consumer with `max_deliver`, though the server drops what fails that often.',
    ),
  batch_size: batchSizeSchema,
  flush_ms: flushMsSchema,
});

export const writeSchema = z.strictObject({
  connection,
  subject: z
    .union([
      z.string().regex(/^[^\s.*>]+(\.[^\s.*>]+)*$/, 'takes words joined by dots, with no wildcard'),
      expressionSchema,
    ])
    .describe('Where each record is published. A stream must take that subject.'),
  message_id: expressionSchema
    .optional()
    .describe('The stream stores one message for each id within its duplicate window.'),
});

export type ReadOptions = z.infer<typeof readSchema>;
export type WriteOptions = z.infer<typeof writeSchema>;
