import type { RecoveringChannelModel } from 'amqplib';
import * as z from 'zod';
import { fromYaml, schemaOf, yamlFields } from '../../../config/documents/described.js';
import { expressionSchema } from '../../../config/expressions/schema.js';
import type { JobRecord } from '../../../config/records/record.js';
import { toJson } from '../../../io/json/to-json.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import { messageFrom, type AmqpMessage } from '../../../systems/amqp/message.js';
import { readOptions, shortText, writeOptions } from '../../../systems/amqp/options.js';
import { defineBlock, type Block } from '../model/block.js';
import type { BlockContext } from '../model/context.js';
import { idSchema, perRecord } from './shared/brokers.js';
import { withOrigin, withoutMessageId } from './shared/message-ids.js';
import { previewOf } from './shared/preview.js';

const NEEDS = 'It needs `amqplib`.';

/** A preview makes a request for each message. */
const MOST_PEEKED = 100;

const connection = z.string().describe('The name of an `amqp` connection.');

/**
 * Checks the connection's name now, and gives what connects. A reader has a connection apart, since a
 * server that is short of memory stops reading from one that publishes, acknowledgements and all.
 */
function connectionFor(use: 'reading' | 'writing', name: string, context: BlockContext) {
  const server = context.connection(name, 'amqp');
  return async (): Promise<RecoveringChannelModel> => {
    const { connectToAmqp } = await import('../../../systems/amqp/connect.js');
    const open = () => connectToAmqp(`'${name}'`, server, context.job.dir);
    return context.resource(`amqp ${use} ${name}`, open, (opened) => opened.close());
  };
}

/** Refuses a queue or an exchange that the server does not have, before any record is read. */
async function checkExists(
  client: RecoveringChannelModel,
  kind: 'queue' | 'exchange',
  name: string,
  context: BlockContext,
): Promise<void> {
  const channel = (await client.createChannel()).on('error', () => undefined);
  try {
    await (kind === 'queue' ? channel.checkQueue(name) : channel.checkExchange(name));
    await channel.close();
  } catch (error) {
    // Any other trouble is for the source or the sink to ride out, or to report.
    if (String(error).includes(`NOT_FOUND - no ${kind}`)) {
      context.refuse([kind], `There is no ${kind} '${name}'. Declare it.`);
    }
  }
}

const amqpReadBlock = defineBlock({
  name: 'amqp.read',
  kind: 'source',
  summary: `Reads JSON objects from a RabbitMQ queue, and acknowledges each once it is finished. ${NEEDS}`,
  options: z.strictObject({
    connection,
    ...yamlFields(readOptions),
    id: idSchema.describe(
      "Gives a record's id, which a job's store uses to skip duplicates. By default, that of " +
        'its message. `null` lets duplicates through.',
    ),
    allow_preview: z
      .boolean()
      .default(false)
      .describe('Lets a preview read messages and requeue them, which counts as a delivery.'),
  }),

  async plan(options, context) {
    const { readAmqp } = await import('../../../../sources/amqp.js');
    const { readable, recordIn } = await import('./shared/as-record.js');
    const settings = fromYaml(readOptions, options);
    const { queue } = settings;
    const id = await perRecord(options.id, 'id', context);
    const connect = connectionFor('reading', options.connection, context);
    const isPreview = context.purpose === 'preview';
    let client: RecoveringChannelModel;

    function decode({ data, properties: { messageId } }: AmqpMessage): JobRecord {
      const record = recordIn(data);
      return messageId ? withOrigin(record, messageId, `${queue} ${messageId}`, context) : record;
    }

    async function open(): Promise<void> {
      if (isPreview && !options.allow_preview) {
        context.refuse(
          ['queue'],
          'RabbitMQ shows a message only by delivering it, and a quorum queue drops one after 20 ' +
            'deliveries. Set allow_preview: true to preview it all the same.',
        );
      }
      client = await connect();
      await checkExists(client, 'queue', queue, context);
    }

    /** Closing the channel hands them back. */
    async function* peek(): AsyncGenerator<AmqpMessage> {
      const channel = (await client.createChannel()).on('error', () => undefined);
      for (let count = 0; count < Math.min(settings.batchSize, MOST_PEEKED); count++) {
        const taken = await channel.get(queue);
        if (!taken) break;
        yield messageFrom(taken);
      }
      await channel.close();
    }

    const letterOf = ({ properties, routingKey, data }: AmqpMessage) => ({
      queue,
      routing_key: routingKey,
      message_id: properties.messageId,
      ...readable(data),
    });

    return {
      resumes: true,
      open,
      read({ name, onError: reject }) {
        const onError = (letter: DeadLetter<AmqpMessage>) =>
          reject({ ...letter, value: letterOf(letter.value) });
        const reading = { ...settings, name, decode, id, onError };
        return isPreview ? previewOf(peek, reading) : readAmqp(client, reading);
      },
    };
  },
});

const amqpWriteBlock = defineBlock({
  name: 'amqp.write',
  kind: 'writer',
  summary: `Publishes each record as JSON, and waits until a RabbitMQ queue has it. ${NEEDS}`,
  options: z.strictObject({
    connection,
    ...yamlFields(writeOptions),
    routing_key: z
      .union([schemaOf(shortText), expressionSchema])
      .optional()
      .describe(writeOptions.routingKey.means),
    message_id: expressionSchema
      .optional()
      .describe(`${writeOptions.messageId.means} By default, a random one.`),
  }),

  async plan(options, context) {
    const { toAmqp } = await import('../../../../sinks/amqp.js');
    const { queue, exchange, routing_key: routingKey } = options;
    if (queue === undefined ? exchange === undefined : (exchange ?? routingKey) !== undefined) {
      context.refuse([], 'Give either queue, or exchange and perhaps routing_key.');
    }
    const connect = connectionFor('writing', options.connection, context);
    const message = {
      queue,
      exchange,
      routingKey: await perRecord(routingKey, 'routing_key', context),
      messageId: await perRecord<undefined>(options.message_id, 'message_id', context),
      encode: (record: JobRecord) => toJson(withoutMessageId(record)),
      properties: () => ({ contentType: 'application/json' }),
    };
    let client: RecoveringChannelModel;
    return {
      async open() {
        client = await connect();
        if (queue) await checkExists(client, 'queue', queue, context);
        if (exchange) await checkExists(client, 'exchange', exchange, context);
      },
      write: (settings) => toAmqp<JobRecord[]>(client, { ...settings, ...message }),
    };
  },
});

export const amqpBlocks: readonly Block[] = [amqpReadBlock, amqpWriteBlock];
