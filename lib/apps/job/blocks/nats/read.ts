import type { Consumer, JetStreamManager } from '@nats-io/jetstream';
import { readJetStream } from '../../../../../sources/jetstream.js';
import { pull } from '../../../../../sources/pull.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isNamed } from '../../../../systems/nats/errors.js';
import { readOptions } from '../../../../systems/nats/options.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { readable, recordIn } from '../shared/as-record.js';
import { withMessageId } from '../shared/message-ids.js';
import { jetStreamOf } from './client.js';
import type { ReadOptions } from './options.js';

/** A preview makes a request for each message. */
const MOST_PEEKED = 1000;

interface Message {
  readonly sequence: number;
  readonly subject: string;
  readonly data: Uint8Array;
}

const letterOf = ({ sequence, subject, data }: Message) => ({
  sequence,
  subject,
  ...readable(data),
});

export function planRead(options: ReadOptions, context: BlockContext): SourcePlan {
  const { stream_name: stream, subject } = options;
  const { consumer: durable = `sluice_${context.job.name.replace(/[\s.*>/\\]/g, '_')}` } = options;
  const settings = fromYaml(readOptions, options);
  const { batchSize, allowMaxDeliver } = settings;
  const connect = jetStreamOf(options.connection, context);
  const isPreview = context.purpose === 'preview';
  const decode = ({ data, sequence }: Message): JobRecord =>
    withMessageId(recordIn(data), String(sequence), context);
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
      const { filter_subject: filter = '>', max_deliver: most = -1 } = known.config;
      if (subject !== undefined && subject !== filter) {
        context.refuse(['subject'], `The consumer '${durable}' reads ${filter}. Name another.`);
      }
      if (most > 0 && !allowMaxDeliver) {
        const risk = `${most} aborts or crashes would lose its unfinished messages`;
        const cure = 'Set it to -1, or set allow_max_deliver: true.';
        context.refuse(['consumer'], `'${durable}' has max_deliver, so ${risk}. ${cure}`);
      }
      unread = { seq: known.ack_floor.stream_seq + 1, next_by_subj: filter };
    }
    if (isPreview) return;
    if (!known) {
      await manager.consumers.add(stream, {
        durable_name: durable,
        ack_policy: 'explicit',
        filter_subject: subject,
        // The server's default would leave room for one batch, and the steps could not overlap.
        max_ack_pending: Math.max(10_000, 10 * batchSize),
      });
    }
    consumer = await js.consumers.get(stream, durable);
  }

  /** Looks at the stream itself, since a consumer would count each message as delivered. */
  async function* peek({ name, onError }: Parameters<SourcePlan['read']>[0]) {
    const records: JobRecord[] = [];
    for (let count = 0; count < Math.min(batchSize, MOST_PEEKED); count++) {
      const stored = await manager.streams.getMessage(stream, unread);
      if (!stored) break;
      const message = { sequence: stored.seq, subject: stored.subject, data: stored.data };
      unread = { ...unread, seq: stored.seq + 1 };
      try {
        records.push(decode(message));
      } catch (error) {
        await onError({ value: letterOf(message), error, stage: name, attempts: 1 });
      }
    }
    yield records;
  }

  const consume: SourcePlan['read'] = ({ name, onError }) =>
    readJetStream(consumer, {
      ...settings,
      name,
      decode,
      onError: (letter) => onError({ ...letter, value: letterOf(letter.value) }),
    });

  return {
    resumes: true,
    open,
    read: isPreview ? (reading) => pull(peek(reading), { name: reading.name }) : consume,
  };
}
