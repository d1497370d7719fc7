import * as z from 'zod';
import { batchSizeSchema, flushMsSchema } from '../shared/batch-options.js';

const text = z.string().min(1);

export const readSchema = z.strictObject({
  event_hub_connection_string: text.describe('That of the namespace or of the hub.'),
  event_hub_consumer_group_name: text.describe('Such as `$Default`.'),
  event_hub_name: text.describe('The hub to read.'),
  checkpoint_store_connection_string: text
    .optional()
    .describe('That of a storage account. Without one, every run begins at the start of the hub.'),
  checkpoint_store_container_name: text
    .optional()
    .describe('The blob container for the checkpoints, which must exist.'),
  max_batch_size: z
    .int()
    .min(1)
    .max(100_000)
    .default(300)
    .describe('The most events that are taken from a partition at once.'),
  batch_size: batchSizeSchema,
  flush_ms: flushMsSchema,
});

export type ReadOptions = z.infer<typeof readSchema>;
