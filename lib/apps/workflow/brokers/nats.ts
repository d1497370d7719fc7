import type { Consumer } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import type { Observable } from 'rxjs';
import { toJetStream } from '../../../../sinks/jetstream.js';
import { settingsOf } from '../../../base/description.js';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { checkArgument, having } from '../../../base/options.js';
import { outageRetry, retrying } from '../../../base/retry.js';
import { connectorSource } from '../../../io/connector/source.js';
import { isMissing, isTransient } from '../../../systems/nats/client.js';
import {
  readOptions,
  type AnyReadOptions,
  type ReadJetStreamOptions,
} from '../../../systems/nats/options.js';
import { NANOS_PER_MS } from '../../../systems/nats/pulls.js';
import { openFeed } from '../../../systems/nats/reader.js';
import type { WorkflowBroker } from '../model/messages.js';
import { brokerOn } from './broker.js';
import { LastingStream, type ConsumerSettings, type StreamSettings } from './lasting-stream.js';
import { brokerSettings, type BrokerOptions } from './options.js';
import {
  MOST_REPORTS,
  MOST_SET_ASIDE,
  SERVICES,
  UNDELAYED,
  UNUSED_INBOX_MS,
  type Address,
  type Message,
} from './transport.js';

/** An open pull fails when it finds its consumer missing, and the next attempt makes that again. */
const isTransientOrMissing = (error: unknown): boolean => isTransient(error) || isMissing(error);

const DEFAULT_MAX_PAYLOAD = 2 ** 20;

/** Services and workers take messages in any order, so new ones need not wait for a dead reader's. */
function readInAnyOrder<T>(consumer: Consumer, options: ReadJetStreamOptions<T>) {
  const settings = settingsOf('natsBroker', options as AnyReadOptions, readOptions);
  return connectorSource('readJetStream', settings, (context) =>
    openFeed(consumer, settings, context, { keepsOrder: false }),
  ) as Observable<T[]>;
}

const connectionRule = having('a NATS connection, from await connect(options)', 'request');

/** Links services and workers through NATS JetStream. The caller keeps owning `connection`. */
export function natsBroker(
  connection: NatsConnection,
  options: BrokerOptions = {},
): WorkflowBroker {
  checkArgument('natsBroker', 'connection', connection, connectionRule);
  const { name, claimAfterMs, retry, log } = brokerSettings(
    'natsBroker',
    options,
    isTransientOrMissing,
  );
  // A worker that is starting does not wait without end.
  const firstRetry = outageRetry(options.retry, isTransientOrMissing);
  const prefix = `sluice.workflow.${name}`;
  const subjectOf = (to: Address) =>
    to === SERVICES ? `${prefix}.reports` : `${prefix}.orders.${to}`;
  const streamName = (kind: string) => `sluice-${name}-${kind}`;
  const stream = (kind: string, subject: string, limits: Partial<StreamSettings>) =>
    new LastingStream(connection, { name: streamName(kind), subjects: [subject], ...limits });

  // A work queue removes a message when it is acknowledged.
  const retention = 'workqueue';
  const unusedNanos = UNUSED_INBOX_MS * NANOS_PER_MS;
  const reports = stream('reports', subjectOf(SERVICES), { retention, max_msgs: MOST_REPORTS });
  const orders = stream('orders', subjectOf('*'), { retention, max_age: unusedNanos });
  const aside = stream('unreadable', `${prefix}.unreadable`, { max_msgs: MOST_SET_ASIDE });

  const acks = { ack_policy: 'explicit', ack_wait: claimAfterMs * NANOS_PER_MS } as const;
  const inboxOf = (worker: string): ConsumerSettings => ({
    ...acks,
    durable_name: worker,
    filter_subject: subjectOf(worker),
    inactive_threshold: unusedNanos,
  });
  const consumerOf = (address: Address) =>
    address === SERVICES
      ? reports.consumer({ ...acks, durable_name: 'services' })
      : orders.consumer(inboxOf(address));
  const publishingTo = (target: LastingStream) => (name: string) =>
    toJetStream<Message[]>(target.publisher(), {
      ...{ name, retry },
      subject: ({ to }) => subjectOf(to),
      encode: ({ data }) => data,
    });

  return brokerOn('natsBroker', log, {
    system: 'the NATS server (max_payload)',
    asidePlace: `the stream ${streamName('unreadable')}`,
    largestMessage: () => connection.info?.max_payload ?? DEFAULT_MAX_PAYLOAD,
    async open(worker) {
      try {
        await retrying(() => consumerOf(worker).info(), firstRetry);
      } catch (cause) {
        const problem = `cannot make an inbox in the JetStream stream ${streamName('orders')}`;
        throw new SluiceError(`natsBroker: ${problem}: ${messageOf(cause)}`, { cause });
      }
    },
    remove: (worker) => orders.remove(worker, subjectOf(worker)),
    read: (address, { name, decode, onUnreadable }) =>
      readInAnyOrder(consumerOf(address), {
        ...{ ...UNDELAYED, name, retry },
        ifOutOfRange: 'earliest',
        decode: ({ data }) => decode(data.toString()),
        onError: ({ value, error }) => onUnreadable(value.data, error),
      }),
    toServices: publishingTo(reports),
    toWorkers: publishingTo(orders),
    setAside: (data) => aside.publisher().publish(`${prefix}.unreadable`, data),
  });
}
