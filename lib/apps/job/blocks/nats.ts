import type { Consumer, JetStreamClient, JetStreamManager } from '@nats-io/jetstream';
import * as z from 'zod';
import { fromYaml, schemaOf, yamlFields } from '../../../config/documents/described.js';
import { expressionSchema } from '../../../config/expressions/schema.js';
import type { JobRecord } from '../../../config/records/record.js';
import { toJson } from '../../../io/json/to-json.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import type { JetStreamMessage } from '../../../systems/nats/message.js';
import { readOptions, subjectRule, writeOptions } from '../../../systems/nats/options.js';
import { defineBlock } from '../model/block.js';
import type { BlockContext } from '../model/context.js';
import { perRecord } from './shared/brokers.js';
import { withOrigin, withoutMessageId } from './shared/message-ids.js';
import { previewOf } from './shared/preview.js';

const NEEDS = 'It needs `@nats-io/transport-node` and `@nats-io/jetstream`.';

/** A preview makes a request for each message. */
const MOST_PEEKED = 1000;

type StoredMessage = Pick<JetStreamMessage, 'sequence' | 'subject'> & {
  readonly data: Uint8Array;
  readonly storedAt?: Date;
};

const connection = z.string().describe('The name of a `nats` connection.');
const name = z.string().regex(/^[^\s.*>/\\]+$/, 'takes a name with no space or any of . * > / \\');

/** Checks the connection's name now, and gives what connects. The job's blocks share one client. */
function jetStreamOf(name: string, context: BlockContext): () => Promise<JetStreamClient> {
  const server = context.connection(name, 'nats');
  return async () => {
    const { connectToNats } = await import('../../../systems/nats/client.js');
    const open = () => connectToNats(`'${name}'`, server, { dir: context.job.dir });
    return (await context.resource(`nats ${name}`, open, (nats) => nats.connection.close())).js;
  };
}

export const natsReadBlock = defineBlock({
  name: 'nats.read_stream',
  kind: 'source',
  summary: `Reads JSON objects from a JetStream stream, and acknowledges each once it is finished. ${NEEDS}`,
  options: z.strictObject({
    connection,
    stream_name: name.describe('The stream, which must exist.'),
    consumer: name
      .optional()
      .describe(
        'A durable consumer. A missing one is created at the start of the stream. ' +
          "By default `sluice_` and the job's name. Jobs with the same consumer share its messages.",
      ),
    subject: z
      .string()
      .regex(/^\S+$/, 'takes a subject with no space')
      .optional()
      .describe('Reads only this subject, which may have wildcards.'),
    ...yamlFields(readOptions),
  }),

  async plan(options, context) {
    const { readJetStream } = await import('../../../../sources/jetstream.js');
    const { isNamed } = await import('../../../systems/nats/client.js');
    const { maxDeliverProblem } = await import('../../../systems/nats/reader.js');
    const { readable, recordIn } = await import('./shared/as-record.js');
    const { stream_name: stream, subject } = options;
    const { consumer: durable = `sluice_${context.job.name.replace(/[\s.*>/\\]/g, '_')}` } =
      options;
    const settings = fromYaml(readOptions, options);
    const connect = jetStreamOf(options.connection, context);
    const isPreview = context.purpose === 'preview';
    const decode = ({ data, sequence, storedAt }: StoredMessage): JobRecord =>
      withOrigin(recordIn(data), String(sequence), `${sequence} ${storedAt?.getTime()}`, context);
    let manager: JetStreamManager;
    let consumer: Consumer;
    let unread = { seq: 1, next_by_subj: subject ?? '>' };

    async function open(): Promise<void> {
      const js = await connect();
      manager = await js.jetstreamManager();
      const known = await manager.consumers.info(stream, durable).catch((error: unknown) => {
        if (isNamed(error, 'ConsumerNotFoundError')) return undefined;
        if (!isNamed(error, 'StreamNotFoundError')) throw error;
        return context.refuse(['stream_name'], `There is no stream '${stream}'.`);
      });
      if (known) {
        const { filter_subject: filter = '>' } = known.config;
        if (subject !== undefined && subject !== filter) {
          context.refuse(['subject'], `The consumer '${durable}' reads ${filter}. Name another.`);
        }
        const problem = maxDeliverProblem(known.config, settings);
        if (problem)
          context.refuse(['consumer'], `The consumer '${durable}' is refused: its ${problem}`);
        unread = { seq: known.ack_floor.stream_seq + 1, next_by_subj: filter };
      }
      if (isPreview) return;
      if (!known) {
        await manager.consumers.add(stream, {
          durable_name: durable,
          ack_policy: 'explicit',
          filter_subject: subject,
          // The server's default is one batch: steps could not overlap, and a rolling file would be tiny.
          max_ack_pending: Math.max(100_000, 10 * settings.batchSize),
        });
      }
      consumer = await js.consumers.get(stream, durable);
    }

    /** Looks at the stream itself, since a consumer would count each message as delivered. */
    async function* peek(): AsyncGenerator<StoredMessage> {
      for (let count = 0; count < Math.min(settings.batchSize, MOST_PEEKED); count++) {
        const stored = await manager.streams.getMessage(stream, unread);
        if (!stored) return;
        unread = { ...unread, seq: stored.seq + 1 };
        yield { sequence: stored.seq, subject: stored.subject, data: stored.data };
      }
    }

    const letterOf = ({ sequence, subject, data }: StoredMessage) => ({
      sequence,
      subject,
      ...readable(data),
    });

    return {
      resumes: true,
      open,
      read({ name, onError: reject }) {
        const onError = (letter: DeadLetter<StoredMessage>) =>
          reject({ ...letter, value: letterOf(letter.value) });
        const reading = { ...settings, name, decode, onError };
        return isPreview ? previewOf(peek, reading) : readJetStream(consumer, reading);
      },
    };
  },
});

export const natsWriteBlock = defineBlock({
  name: 'nats.write',
  kind: 'writer',
  summary: `Publishes each record as JSON, and waits until JetStream has stored it. ${NEEDS}`,
  options: z.strictObject({
    connection,
    subject: z
      .union([schemaOf(subjectRule), expressionSchema])
      .describe(writeOptions.subject.means),
    message_id: expressionSchema.optional().describe(writeOptions.messageId.means),
  }),

  async plan(options, context) {
    const { toJetStream } = await import('../../../../sinks/jetstream.js');
    const connect = jetStreamOf(options.connection, context);
    const message = {
      subject: await perRecord(options.subject, 'subject', context),
      messageId: await perRecord<undefined>(options.message_id, 'message_id', context),
      encode: (record: JobRecord) => toJson(withoutMessageId(record)),
    };
    let js: JetStreamClient;
    return {
      open: async () => (js = await connect()),
      write: (settings) => toJetStream<JobRecord[]>(js, { ...settings, ...message }),
    };
  },
});
