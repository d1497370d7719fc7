import * as z from 'zod';
import { LONGEST_DELAY_MS, MOST_CONCURRENCY, MOST_ITEMS } from '../../../base/options.js';
import { expressionSchema } from '../../../config/expressions/schema.js';

const count = (most = MOST_ITEMS): z.ZodInt => z.int().min(1).max(most);
const milliseconds = (least = 1): z.ZodNumber => z.number().min(least).max(LONGEST_DELAY_MS);

/** What a step takes beside `uses` and `with`. */
export const stepOptionsSchema = z.strictObject({
  id: z.string().min(1).optional().describe('Its name in logs and figures. By default, `uses`.'),
  concurrency: count(MOST_CONCURRENCY)
    .optional()
    .describe('How many records are handled at once, or on a bulk writer how many writes.'),
  ordered: z
    .boolean()
    .optional()
    .describe('Records leave a concurrent step in the order in which they came.'),
  shard_by: expressionSchema
    .optional()
    .describe("A record's key. The records of one key are handled one at a time, in order."),
  threads: count(1024).optional().describe('Runs the step in this many threads.'),
  processes: count(1024).optional().describe('Runs the step in this many processes.'),
  buffer: z
    .strictObject({
      size: count().default(1000).describe('The most records in a batch.'),
      flush_ms: milliseconds()
        .nullable()
        .default(1000)
        .describe('A partial batch leaves on this beat. With null, only at the end.'),
    })
    .optional()
    .describe('Gathers records into batches before the step.'),
  rate_limit: z
    .strictObject({
      limit: count(Number.MAX_SAFE_INTEGER).describe('How many attempts may start in any window.'),
      per_ms: milliseconds().default(1000).describe('The length of the window.'),
    })
    .optional()
    .describe('Limits records, or on a bulk writer writes. Retries count too.'),
  retry: z
    .strictObject({
      attempts: count().default(3).describe('How many attempts in all.'),
      delay_ms: milliseconds(0)
        .optional()
        .describe('The first wait, which then doubles. 100 by default.'),
      max_delay_ms: milliseconds(0).optional().describe('The longest wait.'),
    })
    .optional()
    .describe('Tries again. Without it, only outages are retried, for about half a minute.'),
  timeout_ms: milliseconds().optional().describe('The longest that one attempt may take.'),
});

export type StepOptions = z.infer<typeof stepOptionsSchema>;

/** What a job takes beside `input`, `steps` and `dead_letter`. */
export const jobOptionsSchema = z.strictObject({
  error_handling: z
    .enum(['ignore', 'abort'])
    .default('ignore')
    .describe('Without `dead_letter`, whether a rejected record is dropped or fails the job.'),
  mode: z
    .enum(['overlap', 'lockstep'])
    .default('overlap')
    .describe('In lockstep, one record passes all the steps before the next starts.'),
  max_partitions_per_batch: count(MOST_CONCURRENCY)
    .optional()
    .describe("The most of the scheduler's slots that one batch of the input takes."),
  pool: z.string().min(1).optional().describe("The scheduler's pool that the job runs in."),
});

export type JobOptions = z.infer<typeof jobOptionsSchema>;
