import * as z from 'zod';
import { milliseconds, whole, type Rule } from '../../../base/options.js';
import { retryRules } from '../../../base/retry.js';
import { schemaOf } from '../../../config/documents/described.js';
import { expressionSchema } from '../../../config/expressions/schema.js';
import { handlerRules, slotsRule, workerCountRule } from '../../../strategies/handlers/options.js';
import { rateLimitRules } from '../../../strategies/rate/options.js';

/** So that a step takes just what the operators behind it do. */
const numberOf = (rule: Rule): z.ZodType<number> => schemaOf(rule as Rule<number>);

export const rateLimitSchema = z.strictObject({
  limit: numberOf(rateLimitRules.limit).describe('How many attempts may start in any window.'),
  per_ms: numberOf(rateLimitRules.perMs).default(1000).describe('The length of the window.'),
});

/** What a step takes beside `uses` and `with`. */
export const stepOptionsSchema = z.strictObject({
  id: z.string().min(1).optional().describe('The name in logs and metrics. By default, `uses`.'),
  concurrency: numberOf(slotsRule)
    .optional()
    .describe('How many records are handled at once, or on a bulk writer how many writes.'),
  ordered: z
    .boolean()
    .optional()
    .describe('Emits the results of a concurrent step in input order.'),
  shard_by: expressionSchema
    .optional()
    .describe("A record's key. The records of one key are handled one at a time, in order."),
  threads: numberOf(workerCountRule).optional().describe('Runs the step in this many threads.'),
  processes: numberOf(workerCountRule).optional().describe('Runs the step in this many processes.'),
  buffer: z
    .strictObject({
      size: schemaOf(whole(1)).default(1000).describe('The most records in a batch.'),
      flush_ms: schemaOf(milliseconds())
        .nullable()
        .default(1000)
        .describe(
          'Emits a partial batch at this interval. With null, only at the end of the input.',
        ),
    })
    .optional()
    .describe('Gathers records into batches before the step.'),
  rate_limit: rateLimitSchema
    .optional()
    .describe('Limits the rate of records, or of writes for a bulk writer. Retries count too.'),
  retry: z
    .strictObject({
      attempts: numberOf(retryRules.attempts).default(3).describe('How many attempts in all.'),
      delay_ms: numberOf(retryRules.delayMs)
        .optional()
        .describe('The first wait, which then doubles. 100 by default.'),
      max_delay_ms: numberOf(retryRules.maxDelayMs).optional().describe('The longest wait.'),
    })
    .optional()
    .describe(
      'Retries a failed attempt. Without it, only outages are retried: forever if the input is ' +
        'endless, otherwise for about half a minute.',
    ),
  timeout_ms: numberOf(handlerRules.timeoutMs)
    .optional()
    .describe('The time limit for one attempt.'),
});

export type StepOptions = z.infer<typeof stepOptionsSchema>;

/** What a job takes beside `input`, `steps` and `dead_letter`. */
export const jobOptionsSchema = z.strictObject({
  error_handling: z
    .enum(['ignore', 'abort'])
    .optional()
    .describe(
      'Without `dead_letter`, whether a rejected record is dropped or fails the job. With ' +
        'neither, it goes to a file in the folder `dead-letters`, and the exit code is 3.',
    ),
  mode: z
    .enum(['overlap', 'lockstep'])
    .default('overlap')
    .describe('In lockstep, one record passes all the steps before the next starts.'),
  max_partitions_per_batch: numberOf(slotsRule)
    .optional()
    .describe("The most of the scheduler's slots that one batch of the input takes."),
  state: z
    .strictObject({
      connection: z
        .string()
        .optional()
        .describe(
          'A SQL or Redis connection. By default, the database of the last `relational.write`, ' +
            'or else a SQLite file in the folder `.sluice`.',
        ),
      name: z.string().min(1).optional().describe("The store's name. By default, the job's."),
    })
    .optional()
    .describe(
      'Gives the job a [store](state.md), so that it resumes after a crash and writes no duplicates.',
    ),
  pool: z.string().min(1).optional().describe("The scheduler's pool that the job runs in."),
});

export type JobOptions = z.infer<typeof jobOptionsSchema>;
