import { run, sink } from 'rx-sluice';
import { readKafka } from 'rx-sluice/kafka';
import { newConsumer, serveOrders, TOPIC } from '../kafka.js';
import { perSecond } from '../measure.js';

const MESSAGES = Number(process.env.MESSAGES ?? 1_000_000);

export const title = 'A topic of 4 partitions through a new group, parsed as JSON and committed';
export const unit = 'messages/s';
export const rounds = 5;

export const prepare = () => serveOrders(MESSAGES);

const decode = ({ value }) => JSON.parse(value);

export const contenders = {
  readKafka(input) {
    let seen = 0;
    const source = readKafka(newConsumer(input), { topic: TOPIC, snapshot: true, decode });
    const write = async (orders) => (seen += orders.length);
    return perSecond(MESSAGES, async () => (await run(source.pipe(sink(write))), seen));
  },

  async "bare loop on the client's stream"(input) {
    const consumer = newConsumer(input);
    const rate = await perSecond(MESSAGES, async () => {
      const options = { topics: [TOPIC], mode: 'earliest', autocommit: 100, maxWaitTime: 100 };
      const stream = await consumer.consume(options);
      let seen = 0;
      await new Promise((resolve, reject) => {
        stream.on('error', reject).on('data', (message) => {
          if (decode(message) && ++seen === MESSAGES) resolve();
        });
      });
      return seen;
    });
    await consumer.close(true);
    return rate;
  },
};

export const ratios = [{ of: 'readKafka', to: "bare loop on the client's stream", atLeast: 0.85 }];
