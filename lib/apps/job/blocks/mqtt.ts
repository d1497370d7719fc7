import type { MqttClient } from 'mqtt';
import * as z from 'zod';
import { fromYaml, schemaOf, yamlFields } from '../../../config/documents/described.js';
import { expressionSchema } from '../../../config/expressions/schema.js';
import type { JobRecord } from '../../../config/records/record.js';
import { toJson } from '../../../io/json/to-json.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import type { MqttMessage } from '../../../systems/mqtt/message.js';
import { readOptions, writeOptions } from '../../../systems/mqtt/options.js';
import { topicRule } from '../../../systems/mqtt/topics.js';
import { defineBlock, type Block } from '../model/block.js';
import type { BlockContext } from '../model/context.js';
import { idSchema, perRecord } from './shared/brokers.js';
import { withoutMessageId } from './shared/message-ids.js';
import { previewOf } from './shared/preview.js';

const NEEDS = 'It needs `mqtt`.';

const connection = z.string().describe('The name of an `mqtt` connection.');

/** Checks the connection's name now. The job's writers and previews share the client that `connect` gives. */
function brokerOf(name: string, context: BlockContext) {
  const broker = context.connection(name, 'mqtt');
  async function clients() {
    const { mqttClients } = await import('../../../systems/mqtt/connect.js');
    return mqttClients(`'${name}'`, broker, context.job.dir);
  }
  const open = async () => (await clients()).passing();
  const connect = () => context.resource(`mqtt ${name}`, open, (client) => client.endAsync(true));
  return { clients, connect, version: broker.version };
}

const mqttReadBlock = defineBlock({
  name: 'mqtt.read',
  kind: 'source',
  summary: `Reads JSON objects from MQTT topics on a persistent session, and acknowledges each once it is finished. ${NEEDS}`,
  options: z.strictObject({
    connection,
    ...yamlFields(readOptions),
    client_id: z
      .string()
      .min(1)
      .optional()
      .describe(
        "The name of the session, which no other client may use. By default `sluice_` and the job's name.",
      ),
    topic_field: z.string().min(1).optional().describe("A field that gets the message's topic."),
    id: idSchema.describe(
      "Gives a record's id, which a job's store uses to skip duplicates. A job with a store " +
        'needs it. `null` lets duplicates through.',
    ),
  }),

  async plan(options, context) {
    const { readMqtt } = await import('../../../../sources/mqtt.js');
    const { overhear } = await import('../../../systems/mqtt/overhear.js');
    const { readable, recordIn } = await import('./shared/as-record.js');
    const settings = fromYaml(readOptions, options);
    const { client_id: clientId = `sluice_${context.job.name}`, topic_field: field } = options;
    const id = await perRecord(options.id, 'id', context);
    const broker = brokerOf(options.connection, context);
    const isPreview = context.purpose === 'preview';
    const decode = ({ data, topic }: MqttMessage): JobRecord =>
      field === undefined ? recordIn(data) : { ...recordIn(data), [field]: topic };
    let client: MqttClient;

    async function open(): Promise<void> {
      if (isPreview) {
        client = await broker.connect();
        return;
      }
      const clients = await broker.clients();
      // A wrong address or password should stop the job now, and not pass for an outage.
      await (await clients.passing()).endAsync();
      // Two batches, so that one arrives while the other is written.
      client = clients.reading(clientId, Math.min(2 * settings.batchSize, 65_535));
    }

    return {
      resumes: true,
      open,
      read({ name, onError: reject }) {
        const onError = ({ value, ...letter }: DeadLetter<MqttMessage>) =>
          reject({ ...letter, value: { topic: value.topic, ...readable(value.data) } });
        const reading = { ...settings, name, decode, id, onError };
        const peek = () => overhear(client, [settings.topic].flat(), settings.batchSize);
        return isPreview ? previewOf(peek, reading) : readMqtt(client, reading);
      },
    };
  },
});

const mqttWriteBlock = defineBlock({
  name: 'mqtt.write',
  kind: 'writer',
  summary: `Publishes each record as JSON at QoS 1, and waits until the broker has acknowledged it. ${NEEDS}`,
  options: z.strictObject({
    connection,
    topic: z.union([schemaOf(topicRule), expressionSchema]).describe(writeOptions.topic.means),
    ...yamlFields(writeOptions),
  }),

  async plan(options, context) {
    const { toMqtt } = await import('../../../../sinks/mqtt.js');
    const { connect, version } = brokerOf(options.connection, context);
    if (version !== 5 && !options.allow_drops) {
      const problem = 'Over MQTT 3.1.1, a broker acknowledges even the messages that it drops.';
      context.refuse(['connection'], `${problem} Use version 5, or set allow_drops: true.`);
    }
    const message = {
      topic: await perRecord(options.topic, 'topic', context),
      ...fromYaml(writeOptions, options),
      encode: (record: JobRecord) => toJson(withoutMessageId(record)),
    };
    let client: MqttClient;
    return {
      open: async () => (client = await connect()),
      write: (settings) => toMqtt<JobRecord[]>(client, { ...settings, ...message }),
    };
  },
});

export const mqttBlocks: readonly Block[] = [mqttReadBlock, mqttWriteBlock];
