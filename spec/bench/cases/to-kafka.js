import { equal } from 'node:assert/strict';
import { Producer } from '@platformatic/kafka';
import { pull, run } from 'rx-sluice';
import { toKafka } from 'rx-sluice/kafka';
import { createTopic, newConsumer, orderOf, reach, serveOrders } from '../kafka.js';
import { secondsFor } from '../measure.js';

const MESSAGES = Number(process.env.MESSAGES ?? 500_000);

export const title = 'Keyed JSON into a topic of 4 partitions, in batches of 1,000, idempotently';
export const unit = 'messages/s';
export const rounds = 5;

export const prepare = () => serveOrders(0);

function* batches() {
  for (let from = 0; from < MESSAGES; from += 1000)
    yield Array.from({ length: 1000 }, (_, at) => orderOf(from + at));
}

const contender = (write) => async (input) => {
  const [topic, consumer] = [await createTopic(input), newConsumer(input)];
  const producer = new Producer({ ...reach(input), idempotent: true });
  const seconds = await secondsFor(() => write(producer, topic));
  const ends = (await consumer.listOffsets({ topics: [topic] })).get(topic);
  equal(Number(ends.reduce((sum, end) => sum + end)), MESSAGES);
  await Promise.all([producer.close(), consumer.close()]);
  return MESSAGES / seconds;
};

export const contenders = {
  toKafka: contender((producer, topic) =>
    run(pull(batches).pipe(toKafka(producer, { topic, key: ({ customer }) => customer }))),
  ),

  "bare loop on the client's send": contender(async (producer, topic) => {
    for (const orders of batches()) {
      const messages = orders.map((order) => ({
        topic,
        key: Buffer.from(order.customer),
        value: Buffer.from(JSON.stringify(order)),
      }));
      await producer.send({ messages });
    }
  }),
};

export const ratios = [{ of: 'toKafka', to: "bare loop on the client's send", atLeast: 0.85 }];
