import { defineBlock } from '../../model/block.js';
import { readSchema } from './options.js';

export const readEventHubBlock = defineBlock({
  name: 'azure.read_event_hub',
  kind: 'source',
  summary:
    'Reads JSON objects from an event hub, from its checkpoints or else the start. A preview uses ' +
    'no checkpoints. It needs `@azure/event-hubs`, and for checkpoints `@azure/storage-blob` and ' +
    '`@azure/eventhubs-checkpointstore-blob`. It has not been run against Azure.',
  options: readSchema,
  plan: async (options, context) => (await import('./read.js')).planRead(options, context),
});
