import * as z from 'zod';
import { milliseconds, whole } from '../../../../base/options.js';
import { schemaOf } from '../../../../config/documents/described.js';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { LONGEST_SPAN_MS } from '../../../../strategies/time/options.js';
import { pathSchema } from '../transforms/entries.js';

const MOST_ENTRIES = 100;

const field = z.string().min(1).max(1000);
const value = z.union([field, expressionSchema]);
const keyPart = z.union([field, expressionSchema.extend({ field: pathSchema('Its name.') })]);
const span = schemaOf(whole(1, LONGEST_SPAN_MS)).optional();

const result = z.strictObject({
  field: pathSchema('The field to set.'),
  function: z
    .enum(['count', 'sum', 'min', 'max', 'avg', 'first', 'last'])
    .describe(
      'Every function skips nulls and empty text. `first` and `last` are ordered by `time`.',
    ),
  of: value.optional().describe('A field or an expression. Without it, `count` counts records.'),
});

export const aggregateSchema = z.strictObject({
  key: z
    .union([field, z.array(keyPart).min(1).max(MOST_ENTRIES)])
    .optional()
    .describe('A field, or a list of fields and named expressions. Each key has its own results.'),
  time: value
    .optional()
    .describe('A field or an expression, with ISO 8601 text or milliseconds since 1970.'),
  window: z
    .strictObject({
      size_ms: span.describe('The length of each window. Windows are aligned to the Unix epoch.'),
      every_ms: span.describe('Starts a window at this interval, so that windows overlap.'),
      gap_ms: span.describe('In place of `size_ms`: a window ends after this long with no record.'),
    })
    .optional()
    .describe(
      'The kind of window, which needs `time`. Without `window`, the whole input is one window.',
    ),
  grace_ms: schemaOf(whole(0, LONGEST_SPAN_MS))
    .optional()
    .describe(
      'How far out of order records may arrive. Without it, windows close at the end of the input.',
    ),
  idle_ms: schemaOf(milliseconds())
    .nullable()
    .optional()
    .describe(
      'A partition that is silent this long no longer keeps windows open. 60,000 by default.',
    ),
  results: z
    .array(result)
    .min(1)
    .max(MOST_ENTRIES)
    .describe('The values to compute for each window.'),
});

export const dedupeSchema = z.strictObject({
  key: z
    .union([field, expressionSchema, z.array(value).min(1).max(MOST_ENTRIES)])
    .describe(
      'A field, an expression or a list of them. Records with the same key are duplicates.',
    ),
  ttl_ms: span.describe(
    'A key is remembered for this long, also by later runs. Without it, until the input ends.',
  ),
});

export type ValueSource = z.infer<typeof value>;
export type AggregateSettings = z.infer<typeof aggregateSchema>;
export type DedupeSettings = z.infer<typeof dedupeSchema>;
export type FunctionName = z.infer<typeof result>['function'];
