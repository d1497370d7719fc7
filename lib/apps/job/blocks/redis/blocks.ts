import { basename } from 'node:path';
import type { Redis } from 'ioredis';
import * as z from 'zod';
import { SluiceError } from '../../../../base/errors.js';
import type { Key } from '../../../../base/key.js';
import { describe } from '../../../../base/options.js';
import { fromYaml, schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { isInternal } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { toJson } from '../../../../io/json/to-json.js';
import type { RedisArgument, RedisCommand } from '../../../../systems/redis/commands.js';
import type { StreamEntry } from '../../../../systems/redis/entries.js';
import { readOptions, writeStreamOptions } from '../../../../systems/redis/options.js';
import { defineBlock, type Block } from '../../model/block.js';
import { withOrigin, withoutMessageId } from '../shared/message-ids.js';
import { previewOf } from '../shared/preview.js';
import { argumentOf, connection, redisOf } from './client.js';
import { lookupBlock } from './lookup.js';

const readStreamBlock = defineBlock({
  name: 'redis.read_stream',
  kind: 'source',
  summary:
    'Reads JSON objects from a Redis stream through a consumer group, and acknowledges each once it is finished.',
  options: z.strictObject({
    connection,
    // Only the shape is checked, since a job may name a stream twice.
    stream_name: schemaOf({ ...readOptions.stream, accepts: () => true }).describe(
      'A stream, or up to 1,000 of them.',
    ),
    group: schemaOf(readOptions.group)
      .optional()
      .describe(
        "The consumer group. By default `datayoga_job_` and the file's name without `.yaml`.",
      ),
    consumer: schemaOf(readOptions.consumer)
      .default('dy_consumer_a')
      .describe('The consumer name. A random suffix is added if it is in use.'),
    field: z
      .string()
      .min(1)
      .optional()
      .describe("The entry's field that holds the JSON. By default, the first."),
    ...yamlFields(readOptions),
  }),

  async plan(options, context) {
    const { readRedisStream } = await import('../../../../../sources/redis-stream.js');
    const { peek } = await import('../../../../systems/redis/group.js');
    const { parseJson } = await import('../../../../io/json/parse-json.js');
    const { asRecord } = await import('../shared/as-record.js');
    const { consumer, group = `datayoga_job_${basename(context.job.file, '.yaml')}` } = options;
    const streams = [...new Set([options.stream_name].flat())];
    const { connect, timeoutMs } = redisOf(options.connection, context);
    const settings = {
      ...fromYaml(readOptions, options),
      stream: streams,
      group,
      consumer,
      timeoutMs,
    };
    function decode(entry: StreamEntry): JobRecord {
      const record = asRecord(parseJson(bodyOf(entry, options.field)));
      return withOrigin(record, entry.id, `${entry.stream} ${entry.id}`, context);
    }
    let redis: Redis;

    return {
      resumes: true,
      async open() {
        redis = await connect();
        for (const stream of streams) {
          const type = await redis.type(stream);
          if (type === 'stream') continue;
          const problem = `There is no stream ${describe(stream)}`;
          if (type !== 'none') context.refuse(['stream_name'], `${problem}, but a ${type}.`);
          if (settings.snapshot) context.refuse(['stream_name'], `${problem}.`);
          context.log.warn(`${context.label}: ${problem} yet.`);
        }
      },
      read: (reading) =>
        context.purpose === 'preview'
          ? previewOf(() => peek(redis, streams, group, settings.batchSize), { ...reading, decode })
          : readRedisStream(redis, { ...settings, ...reading, decode }),
    };
  },
});

function bodyOf({ fields }: StreamEntry, field: string | undefined): string {
  const names = Object.keys(fields);
  // An object lists such names first, wherever they stood in the entry.
  if (field === undefined && names.length > 1 && /^(0|[1-9]\d*)$/.test(names[0] ?? '')) {
    throw new SluiceError('a field has a number as its name, so the first is unclear. Set field.');
  }
  const name = field ?? names[0] ?? '';
  if (!names.includes(name)) throw new SluiceError(`the entry has no field ${describe(name)}.`);
  return fields[name] as string;
}

const writeBlock = defineBlock({
  name: 'redis.write',
  kind: 'writer',
  summary: 'Sends one Redis command for each record, in one transaction for each batch.',
  options: z.strictObject({
    connection,
    key: expressionSchema.describe("Gives the record's key."),
    command: z
      .enum(['HSET', 'SADD', 'XADD', 'RPUSH', 'LPUSH', 'SET', 'ZADD'])
      .default('HSET')
      .describe(
        'The Redis command. Its arguments are the name and value of each field that is not null, or JSON for `SET`.',
      ),
  }),

  async plan(options, context) {
    const { toRedis } = await import('../../../../../sinks/redis.js');
    const { compileExpression } = await import('../../../../config/expressions/compile.js');
    const { command } = options;
    const { connect, timeoutMs } = redisOf(options.connection, context);
    const key = await compileExpression(options.key, context, ['key', 'expression']);
    const commandFor = (record: JobRecord): RedisCommand => [
      command,
      argumentOf(key.one(record), 'the key'),
      ...argumentsFor(command, record),
    ];
    let redis: Redis;
    return {
      open: async () => (redis = await connect()),
      write: (settings) =>
        toRedis(redis, commandFor, { ...settings, timeoutMs: settings.timeoutMs ?? timeoutMs }),
    };
  },
});

function argumentsFor(command: string, record: JobRecord): RedisArgument[] {
  const fields = Object.entries(record).filter(([name]) => !isInternal(name));
  if (command === 'SET') return [toJson(Object.fromEntries(fields))];
  const pairs = fields.flatMap(([name, value]) => {
    if (value === null || value === undefined) return [];
    const argument = argumentOf(value, `the field ${describe(name)}`);
    // The score goes first. In DataYoga only a field's name could be that.
    return command === 'ZADD' && Number.isNaN(Number(name)) ? [argument, name] : [name, argument];
  });
  return command === 'XADD' ? ['*', ...pairs] : pairs;
}

const writeStreamBlock = defineBlock({
  name: 'redis.write_stream',
  kind: 'writer',
  summary:
    'Adds each record to a Redis stream as JSON, in the form that `redis.read_stream` reads.',
  options: z.strictObject({
    connection,
    stream_name: z.string().min(1).describe('The stream, which is created if it is missing.'),
    ...yamlFields(writeStreamOptions),
    key: expressionSchema
      .optional()
      .describe('The key that is hashed to pick one of the `partitions`.'),
  }),

  async plan(options, context) {
    const { toRedisStream } = await import('../../../../../sinks/redis-stream.js');
    const { deadLetterStream } = await import('../../../../../sinks/redis-dead-letter.js');
    const { compileExpression } = await import('../../../../config/expressions/compile.js');
    const { stream_name: stream, partitions, max_length: maxLength } = options;
    const { connect, timeoutMs } = redisOf(options.connection, context);
    if (!partitions !== !options.key) {
      context.refuse([partitions ? 'partitions' : 'key'], 'partitions and key go together.');
    }
    if (context.purpose === 'dead-letter' && (partitions ?? maxLength)) {
      const option = partitions ? 'partitions' : 'max_length';
      context.refuse([option], `Dead letters are all kept in one stream. Leave ${option} out.`);
    }
    const key =
      options.key && (await compileExpression(options.key, context, ['key', 'expression']));
    const keyOf =
      key &&
      ((record: JobRecord): Key => {
        const value = key.one(record);
        return typeof value === 'object' && value !== null ? toJson(value) : (value as Key);
      });
    let redis: Redis;
    return {
      open: async () => (redis = await connect()),
      write: (settings) =>
        toRedisStream<JobRecord[]>(redis, stream, {
          ...{ ...settings, partitions, maxLength },
          fields: (record) => ({ data: toJson(withoutMessageId(record)) }),
          key: keyOf ?? settings.key,
          timeoutMs: settings.timeoutMs ?? timeoutMs,
        }),
      deadLetters: () => deadLetterStream(redis, stream, { timeoutMs }),
    };
  },
});

export const redisBlocks: readonly Block[] = [
  readStreamBlock,
  writeBlock,
  writeStreamBlock,
  lookupBlock,
];
