import { connect } from 'amqplib';
import { start } from 'rx-sluice';
import { parseJson, readAmqp, toAmqp, type AmqpMessage } from 'rx-sluice/amqp';

const { AMQP_URL, FROM = 'orders', TO = 'checked' } = process.env;
if (!AMQP_URL) throw new Error('Set AMQP_URL to the address of a RabbitMQ server.');

function parseOrder({ data }: AmqpMessage): { id: number } {
  const order = parseJson(data.toString()) as { id?: unknown };
  if (typeof order.id !== 'number') throw new Error('An order needs an id.');
  return { ...order, id: order.id };
}

const reading = await connect(AMQP_URL, { recovery: true, noDelay: true });
const writing = await connect(AMQP_URL, { recovery: true, noDelay: true });

const relay = start(
  readAmqp(reading, { queue: FROM, decode: parseOrder }).pipe(
    toAmqp(writing, { queue: TO, messageId: (order) => order.id }),
  ),
);
process.once('SIGTERM', () => void relay.drain());
await relay.done.finally(() => Promise.all([reading.close(), writing.close()]));
