import { defineBlock, type Block } from '../../model/block.js';
import { lookupSchema, readSchema, writeSchema, writeStreamSchema } from './options.js';

export const redisBlocks: readonly Block[] = [
  defineBlock({
    name: 'redis.read_stream',
    kind: 'source',
    summary:
      'Reads JSON objects from a Redis stream through a consumer group, and acknowledges each once it is finished.',
    options: readSchema,
    plan: async (options, context) => (await import('./read.js')).planRead(options, context),
  }),
  defineBlock({
    name: 'redis.write',
    kind: 'writer',
    summary: 'Sends one Redis command for each record, in one transaction for each batch.',
    options: writeSchema,
    plan: async (options, context) => (await import('./write.js')).planWrite(options, context),
  }),
  defineBlock({
    name: 'redis.write_stream',
    kind: 'writer',
    summary:
      'Adds each record to a Redis stream as JSON, in the form that `redis.read_stream` reads.',
    options: writeStreamSchema,
    plan: async (options, context) =>
      (await import('./write-stream.js')).planWriteStream(options, context),
  }),
  defineBlock({
    name: 'redis.lookup',
    kind: 'transform',
    summary: 'Adds the reply of a Redis command to each record, in one round trip for each batch.',
    options: lookupSchema,
    plan: async (options, context) => (await import('./lookup.js')).planLookup(options, context),
  }),
];
