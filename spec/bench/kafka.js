// A broker with a topic of orders, for the cases of Kafka.
import { randomUUID } from 'node:crypto';
import { Admin, Consumer } from '@platformatic/kafka';
import { batch, generate, run } from 'rx-sluice';
import { readKafka, toKafka } from 'rx-sluice/kafka';

export const TOPIC = 'orders';
export const [PARTITIONS, CUSTOMERS] = [4, 1000];

export const orderOf = (id) => ({ id, customer: `customer-${id % CUSTOMERS}`, cents: id % 9973 });
export const reach = ({ address }) => ({
  clientId: 'bench',
  bootstrapBrokers: [address],
  timeout: 60_000,
});
export const newConsumer = (input) => new Consumer({ ...reach(input), groupId: randomUUID() });

export async function createTopic(input, topic = randomUUID()) {
  const admin = new Admin(reach(input));
  await admin.createTopics({ topics: [topic], partitions: PARTITIONS });
  await admin.close();
  return topic;
}

/** Order `id` has the time `input.begin + id`. The broker gets Java's usual compilers. */
export async function serveOrders(count, sizeMs = 1) {
  const { startKafka } = await import('../support/servers/kafka.js');
  const server = await startKafka({ jvm: ['-Xmx1g'] });
  const begin = Math.floor((Date.now() - count) / sizeMs) * sizeMs;
  const input = { address: server.address, begin };
  const consumer = newConsumer(input);
  await createTopic(input, TOPIC);
  // The first group waits while the broker makes its topic of offsets.
  await run(readKafka(consumer, { topic: TOPIC, snapshot: true }));
  const options = {
    topic: TOPIC,
    key: ({ customer }) => customer,
    timestamp: ({ id }) => begin + id,
  };
  if (count > 0) await run(generate(orderOf, { count }).pipe(batch(), toKafka(consumer, options)));
  return { input, dispose: server.stop };
}
