import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';

let streams = 0;
/** On a busy disk, a set-up of many megabytes outlasts the client's five seconds. */
const patiently = { timeout: 120_000 };

export const connectTo = ({ host, port }, options = {}) =>
  connect({
    servers: `${host}:${port}`,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 50,
    reconnectJitter: 10,
    ...options,
  });

export const parse = ({ data }) => JSON.parse(data.toString());

/** A connection with a new stream, which takes the subjects under its name, and a consumer of it. */
export async function openStream(server, records = [], { stream = {}, consumer = {} } = {}) {
  const connection = await connectTo(server);
  const [js, manager] = [jetstream(connection), await jetstreamManager(connection, patiently)];
  const name = `s${process.pid}-${++streams}`;
  await manager.streams.add({ name, subjects: [`${name}.>`], ...stream });
  await manager.consumers.add(name, { durable_name: 'c', ack_policy: 'explicit', ...consumer });

  async function add(more) {
    for (let from = 0; from < more.length; from += 500) {
      const publish = (record) => js.publish(`${name}.in`, JSON.stringify(record), patiently);
      await Promise.all(more.slice(from, from + 500).map(publish));
    }
  }
  await add(records);

  return {
    name,
    connection,
    js,
    manager,
    add,
    consumer: await js.consumers.get(name, 'c'),
    info: () => manager.consumers.info(name, 'c'),
    /** Every message of the stream, in order. */
    async messages(of = name) {
      const { state } = await manager.streams.info(of);
      const get = (_, at) => manager.streams.getMessage(of, { seq: at + 1 });
      if (state.bytes < 2 ** 22) return Promise.all(Array.from({ length: state.messages }, get));
      const all = [];
      while (all.length < state.messages) all.push(await get(undefined, all.length));
      return all;
    },
    close: () => connection.close(),
  };
}
