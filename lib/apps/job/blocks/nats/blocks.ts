import { defineBlock } from '../../model/block.js';
import { readSchema, writeSchema } from './options.js';

const NEEDS = 'It needs `@nats-io/transport-node` and `@nats-io/jetstream`.';

export const natsReadBlock = defineBlock({
  name: 'nats.read_stream',
  kind: 'source',
  summary: `Reads JSON objects from a JetStream stream, and acknowledges each once it is finished. ${NEEDS}`,
  options: readSchema,
  plan: async (options, context) => (await import('./read.js')).planRead(options, context),
});

export const natsWriteBlock = defineBlock({
  name: 'nats.write',
  kind: 'writer',
  summary: `Publishes each record as JSON, and waits until JetStream has stored it. ${NEEDS}`,
  options: writeSchema,
  plan: async (options, context) => (await import('./write.js')).planWrite(options, context),
});
