import { jetstream } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { start } from 'rx-sluice';
import { parseJson, readJetStream, toJetStream, type JetStreamMessage } from 'rx-sluice/nats';

const { NATS_URL, STREAM = 'orders', CONSUMER = 'billing' } = process.env;
if (!NATS_URL) throw new Error('Set NATS_URL to the address of a NATS server.');

function parseOrder({ data }: JetStreamMessage): { id: number } {
  const order = parseJson(data.toString()) as { id?: unknown };
  if (typeof order.id !== 'number') throw new Error('An order needs an id.');
  return { ...order, id: order.id };
}

const connection = await connect({ servers: NATS_URL, maxReconnectAttempts: -1 });
const js = jetstream(connection);
const consumer = await js.consumers.get(STREAM, CONSUMER);

const relay = start(
  readJetStream(consumer, { batchSize: 100, decode: parseOrder }).pipe(
    toJetStream(js, {
      subject: (order) => `checked.${order.id}`,
      messageId: (order) => order.id,
    }),
  ),
);
process.once('SIGTERM', () => void relay.drain());
await relay.done.finally(() => connection.close());
