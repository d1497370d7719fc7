import * as z from 'zod';
import { fromYaml, schemaOf, yamlFields } from '../../../config/documents/described.js';
import { expressionSchema, type ExpressionSource } from '../../../config/expressions/schema.js';
import type { JobRecord } from '../../../config/records/record.js';
import { toJson } from '../../../io/json/to-json.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import type { KafkaClient } from '../../../systems/kafka/internals.js';
import type { KafkaMessage } from '../../../systems/kafka/message.js';
import { readOptions, topicRule, writeOptions } from '../../../systems/kafka/options.js';
import { defineBlock, type Block } from '../model/block.js';
import type { BlockContext } from '../model/context.js';
import { withOrigin, withoutMessageId } from './shared/message-ids.js';
import { previewOf } from './shared/preview.js';

const NEEDS = 'It needs `@platformatic/kafka`.';

const connection = z.string().describe('The name of a `kafka` connection.');
const field = z.string().min(1);

/** Checks the connection's name now, and gives what connects and makes sure that the topics exist. */
function kafkaOf(name: string, topics: readonly string[], context: BlockContext) {
  const servers = context.connection(name, 'kafka');
  return async () => {
    const { connectToKafka } = await import('../../../systems/kafka/connect.js');
    const open = () => connectToKafka(`'${name}'`, servers, context.job.dir);
    const kafka = await context.resource(`kafka ${name}`, open, ({ cluster }) => {
      cluster.close();
    });
    const found = await kafka.cluster.describe(topics);
    const missing = topics.find((topic) => !found.has(topic));
    if (missing !== undefined) context.refuse(['topic'], `There is no topic '${missing}'.`);
    return kafka;
  };
}

const readBlock = defineBlock({
  name: 'kafka.read',
  kind: 'source',
  summary: `Reads JSON objects from Kafka through a consumer group, whose offsets pass only what is finished. ${NEEDS}`,
  options: z.strictObject({
    connection,
    ...yamlFields(readOptions),
    group: schemaOf(readOptions.group)
      .optional()
      .describe("The consumer group. By default `sluice_` and the job's name."),
    key_field: field.optional().describe("Puts the message's key into this field, as text."),
    tombstone_field: field
      .default('tombstone')
      .describe(
        'A tombstone is a record with `true` in this field, and its key in `key_field` or `key`.',
      ),
  }),

  async plan(options, context) {
    const { readKafka } = await import('../../../../sources/kafka.js');
    const { peek } = await import('../../../systems/kafka/reading/peek.js');
    const { readable, recordIn } = await import('./shared/as-record.js');
    const { group = `sluice_${context.job.name}`, key_field: keyField } = options;
    const settings = { ...fromYaml(readOptions, options), group };
    const topics = [settings.topic].flat();
    const connect = kafkaOf(options.connection, topics, context);
    const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    let kafka: Awaited<ReturnType<typeof connect>>;

    function decode({ topic, partition, offset, key, value, timestamp }: KafkaMessage): JobRecord {
      const keyAt = value ? keyField : (keyField ?? 'key');
      const body = value ? recordIn(value) : { [options.tombstone_field]: true };
      const record =
        keyAt === undefined ? body : Object.assign(body, { [keyAt]: key && utf8.decode(key) });
      const id = `${topic}/${partition}/${offset}`;
      return withOrigin(record, id, `${id} ${timestamp}`, context);
    }

    const letterOf = ({ topic, partition, offset, key, value }: KafkaMessage) => ({
      ...{ topic, partition, offset, key: key && readable(key) },
      ...(value && readable(value)),
    });

    async function* look(): AsyncGenerator<KafkaMessage> {
      yield* await peek(kafka.cluster, { ...settings, topics });
    }

    return {
      resumes: true,
      open: async () => (kafka = await connect()),
      read({ name, onError: reject }) {
        const onError = (letter: DeadLetter<KafkaMessage>) =>
          reject({ ...letter, value: letterOf(letter.value) });
        const reading = { ...settings, name, decode, onError };
        return context.purpose === 'preview'
          ? previewOf(look, reading)
          : readKafka(kafka.client, reading);
      },
    };
  },
});

const writeBlock = defineBlock({
  name: 'kafka.write',
  kind: 'writer',
  summary: `Writes each record as JSON, and waits until Kafka has stored it. ${NEEDS}`,
  options: z.strictObject({
    connection,
    topic: z.union([schemaOf(topicRule), expressionSchema]).describe(writeOptions.topic.means),
    key: expressionSchema
      .optional()
      .describe(`${writeOptions.key.means} By default, the step's key if it has one.`),
    headers: expressionSchema
      .optional()
      .describe("Gives a message's headers, as an object of strings."),
    tombstone: expressionSchema
      .optional()
      .describe('If this is `true`, the message is a tombstone, with no value.'),
    ...yamlFields(writeOptions),
  }),

  async plan(options, context) {
    const { toKafka } = await import('../../../../sinks/kafka.js');
    const { compileExpression } = await import('../../../config/expressions/compile.js');

    // The sink rejects a record for which an expression fails, or gives what it cannot take.
    async function compile(source: ExpressionSource, option: string) {
      const expression = await compileExpression(source, context, [option, 'expression']);
      return (record: JobRecord) => (expression.one(record) ?? undefined) as never;
    }

    const { topic, key, headers, tombstone } = options;
    const connect = kafkaOf(options.connection, typeof topic === 'string' ? [topic] : [], context);
    const isTombstone: ((record: JobRecord) => unknown) | undefined =
      tombstone && (await compile(tombstone, 'tombstone'));
    const message = {
      ...fromYaml(writeOptions, options),
      topic: typeof topic === 'string' ? topic : await compile(topic, 'topic'),
      key: key && (await compile(key, 'key')),
      headers: headers && (await compile(headers, 'headers')),
      // SQL's true is 1.
      encode: (record: JobRecord) =>
        [true, 1].includes(isTombstone?.(record) as never)
          ? null
          : toJson(withoutMessageId(record)),
    };
    let client: KafkaClient;
    return {
      open: async () => ({ client } = await connect()),
      write: (settings) =>
        toKafka<JobRecord[]>(client, { ...settings, ...message, key: message.key ?? settings.key }),
    };
  },
});

export const kafkaBlocks: readonly Block[] = [readBlock, writeBlock];
