import * as z from 'zod';
import { LONGEST_DELAY_MS } from '../../../../base/options.js';
import { expressionSchema, languageSchema } from '../../../../config/expressions/schema.js';
import { batchSizeSchema, flushMsSchema } from '../shared/batch-options.js';

const text = z.string().min(1);
const connection = z.string().describe('The name of a `redis` connection.');

export const readSchema = z.strictObject({
  connection,
  stream_name: z
    .union([text, z.array(text).min(1).max(1000)])
    .describe('A stream, or up to 1,000 of them.'),
  snapshot: z.boolean().default(false).describe('Ends after the entries that were there at first.'),
  group: text
    .optional()
    .describe("The consumer group. By default `datayoga_job_` and the file's name less `.yaml`."),
  consumer: text
    .default('dy_consumer_a')
    .describe('Its name in the group. Each process that runs the job needs its own.'),
  claim_after_ms: z
    .int()
    .min(100)
    .max(LONGEST_DELAY_MS)
    .default(30_000)
    .describe('A consumer that is silent this long loses its entries to the others.'),
  field: text.optional().describe("The entry's field that holds the JSON. By default, the first."),
  batch_size: batchSizeSchema,
  flush_ms: flushMsSchema,
});

export const writeSchema = z.strictObject({
  connection,
  key: expressionSchema.describe("Gives the record's key."),
  command: z
    .enum(['HSET', 'SADD', 'XADD', 'RPUSH', 'LPUSH', 'SET', 'ZADD'])
    .default('HSET')
    .describe('It gets the name and value of each field that is not null. `SET` gets JSON.'),
});

export const writeStreamSchema = z.strictObject({
  connection,
  stream_name: text.describe('The stream. It is made if it is missing.'),
  partitions: z
    .int()
    .min(1)
    .max(10_000)
    .optional()
    .describe('Hashes `key` over this many streams, as in `orders:0` and `orders:1`.'),
  key: expressionSchema.optional().describe('Chooses among the `partitions`.'),
  max_length: z
    .int()
    .min(1)
    .optional()
    .describe('Trims each stream to about this many entries, read or not.'),
});

export const lookupSchema = z.strictObject({
  connection,
  cmd: text.describe('The command, such as `HGETALL`.'),
  args: z.array(z.string()).describe('An expression for each argument. A list is spread.'),
  language: languageSchema.describe('The language of `args`.'),
  field: text.describe('The path where the reply is put.'),
  when: expressionSchema
    .optional()
    .describe('If this is false or fails, the record passes unchanged.'),
});

export type ReadOptions = z.infer<typeof readSchema>;
export type WriteOptions = z.infer<typeof writeSchema>;
export type WriteStreamOptions = z.infer<typeof writeStreamSchema>;
export type LookupOptions = z.infer<typeof lookupSchema>;
