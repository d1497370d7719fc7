import { Consumer, Producer } from '@platformatic/kafka';
import { start } from 'rx-sluice';
import { parseJson, readKafka, toKafka, type KafkaMessage } from 'rx-sluice/kafka';

const { KAFKA_BROKERS, FROM = 'orders', TO = 'checked-orders' } = process.env;
if (!KAFKA_BROKERS) throw new Error('Set KAFKA_BROKERS to one or more host:port.');

function parseOrder({ value }: KafkaMessage): { customer: string } {
  const order = parseJson(String(value)) as { customer?: unknown } | null;
  if (typeof order?.customer !== 'string') throw new Error('An order needs a customer.');
  return { ...order, customer: order.customer };
}

const cluster = { clientId: 'relay', bootstrapBrokers: KAFKA_BROKERS.split(',') };
const consumer = new Consumer({ ...cluster, groupId: 'billing' });
const producer = new Producer(cluster);

const relay = start(
  readKafka(consumer, { topic: FROM, decode: parseOrder }).pipe(
    toKafka(producer, { topic: TO, key: (order) => order.customer }),
  ),
);
process.once('SIGTERM', () => void relay.drain());
await relay.done;
