import * as z from 'zod';
import { messageOf } from '../../../base/errors.js';
import { describe, milliseconds, whole, type Rule } from '../../../base/options.js';
import { retryRules } from '../../../base/retry.js';
import { schemaOf } from '../../../config/documents/described.js';
import { compileCondition } from '../../../config/expressions/jmespath/compile.js';
import { cpuMeasure, gpuRule, memoryMeasure } from './amounts.js';
import { checkCron, timeZoneRule } from './cron.js';
import { LONGEST_NAME, MOST_SCHEDULES, MOST_TRIGGERS, stuckAfterRule } from './limits.js';

const keeping = <Schema extends z.ZodType>(schema: Schema, { takes, accepts }: Rule): Schema =>
  schema.refine(accepts, { error: ({ input }) => `takes ${takes}, but got ${describe(input)}` });

/** Text that `compile` takes without throwing. */
const compiled = (what: string, compile: (text: string) => unknown): z.ZodString =>
  z.string().superRefine((text, context) => {
    try {
      compile(text);
    } catch (error) {
      context.addIssue(`is not a valid ${what}. ${messageOf(error)}`);
    }
  });

export const nameRule: Rule = {
  takes: `up to ${LONGEST_NAME} letters, digits, '_', '-' and '.', with neither '-' nor '.' first`,
  accepts: (name) =>
    String(name).length <= LONGEST_NAME &&
    /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u.test(String(name)),
};

const line = (longest: number): z.ZodString =>
  keeping(z.string().min(1).max(longest), {
    takes: 'one line of text, with no space at either end',
    accepts: (text) => !/[\p{Cc}\p{Cs}]|^\s|\s$/u.test(String(text)),
  });

const quantity = z.union([z.number(), z.string()]);

const vertexSchema = z
  .strictObject({
    actor: line(200).optional().describe('The name of the actor that does the work.'),
    job: line(1000).optional().describe('The name of a job file, in place of an actor.'),
    executor: z
      .enum(['in-process', 'subprocess', 'kubernetes'])
      .optional()
      .describe("Where its jobs run: 'kubernetes' if there is an image, else 'in-process'."),
    image: line(1000).optional().describe('The container image, on Kubernetes.'),
    retry: z
      .strictObject({
        attempts: schemaOf(retryRules.attempts)
          .optional()
          .describe('How many attempts in all. 3 by default.'),
        delayMs: schemaOf(retryRules.delayMs)
          .optional()
          .describe('The first wait, which then doubles. 100 by default.'),
        maxDelayMs: schemaOf(retryRules.maxDelayMs)
          .optional()
          .describe('The longest wait. 30,000 by default.'),
      })
      .optional()
      .describe('Tries a job again. Without it, a job has one attempt.'),
    timeoutMs: schemaOf(milliseconds()).optional().describe('The time limit for one attempt.'),
    concurrency: schemaOf(whole(1))
      .optional()
      .describe('The most of its jobs that run at once, over all instances and workers.'),
    resources: z
      .strictObject({
        cpu: keeping(quantity, cpuMeasure).optional().describe("Cores, such as 2 or '500m'."),
        memory: keeping(quantity, memoryMeasure).optional().describe("Bytes, such as '512Mi'."),
        gpu: schemaOf(gpuRule).optional().describe('Whole devices.'),
      })
      .optional()
      .describe('What one job needs. It starts only where that much is free.'),
  })
  .refine(({ actor, job }) => (actor ?? job) !== undefined, "needs an 'actor' or a 'job'")
  .refine(({ actor, job }) => !actor || !job, "takes an 'actor' or a 'job', but not both")
  .refine(
    ({ executor, image }) => executor !== 'kubernetes' || image !== undefined,
    "needs an 'image' to run on Kubernetes",
  )
  .meta({ oneOf: [{ required: ['actor'] }, { required: ['job'] }] });

const triggerSchema = z.strictObject({
  from: z.string().describe('The vertex whose jobs raise the event.'),
  on: line(200).describe("A type that the actor emits, 'succeeded' or 'failed'."),
  to: z.string().describe("The vertex that gets a job, with the event's payload as its input."),
  when: compiled('JMESPath expression', compileCondition)
    .optional()
    .describe('JMESPath on the payload. The trigger takes the event only if this is true.'),
  join: z.string().optional().describe('Gathers the events, once for each job of this vertex.'),
});

const scheduleSchema = z.strictObject({
  cron: compiled('cron expression', checkCron).describe('Five fields, or six with seconds first.'),
  timeZone: keeping(z.string(), timeZoneRule)
    .optional()
    .describe("An IANA name, such as 'Europe/Paris'. 'UTC' by default."),
  input: z.unknown().optional().describe('The input of each instance.'),
});

export const workflowSchema = z.strictObject({
  $schema: z.string().optional().describe('For editors. It is not stored.'),
  name: keeping(z.string(), nameRule).describe('Registering under the same name makes a version.'),
  description: z.string().max(10_000).optional().describe('What the workflow is for.'),
  vertices: z.record(z.string(), vertexSchema).describe('The kinds of job, by name.'),
  triggers: z
    .array(triggerSchema)
    .max(MOST_TRIGGERS)
    .optional()
    .describe('Which events make which jobs. They lead from one root, and form no cycle.'),
  schedules: z
    .array(scheduleSchema)
    .max(MOST_SCHEDULES)
    .optional()
    .describe('When instances start by themselves.'),
  stuckAfterMs: schemaOf(stuckAfterRule)
    .optional()
    .describe("An instance with no event for so long raises an alert. Overrides the service's."),
});
