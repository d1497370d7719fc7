import { defineBlock, type Block } from '../../model/block.js';
import { aggregateSchema, dedupeSchema } from './options.js';

export const statefulBlocks: readonly Block[] = [
  defineBlock({
    name: 'aggregate',
    kind: 'transform',
    summary:
      'Gives one record for each key and window, with the key, `window_start`, `window_end` and ' +
      'the results. It keeps [state](state.md#aggregate).',
    options: aggregateSchema,
    otherNames: { group_by: 'key', keys: 'key', fields: 'results' },
    plan: async (options, context) =>
      (await import('./aggregate.js')).planAggregate(options, context),
  }),
  defineBlock({
    name: 'dedupe',
    kind: 'transform',
    summary: 'Passes on the first record of each key. It keeps [state](state.md#dedupe).',
    options: dedupeSchema,
    otherNames: { id: 'key', keys: 'key' },
    plan: async (options, context) => (await import('./dedupe.js')).planDedupe(options, context),
  }),
];
