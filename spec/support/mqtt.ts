import { connect, connectAsync } from 'mqtt';
import { parser } from 'mqtt-packet';
import { idIn, startTap } from './tap.js';

let sessions = 0;

export const parse = ({ data }) => JSON.parse(data.toString());

const urlOf = ({ host, port }) => `mqtt://${host}:${port}`;

export const connectTo = (server, options = {}) =>
  connectAsync(urlOf(server), { protocolVersion: 5, reconnectPeriod: 50, ...options });

const lasting = (clientId, { protocolVersion = 5, properties, ...options } = {}) => ({
  ...{ clientId, clean: false, protocolVersion, ...options },
  ...(protocolVersion === 5 && { properties: { sessionExpiryInterval: 3600, ...properties } }),
});

/** A new session, subscribed to the topics under its `name`, with `records` waiting in it. */
export async function openSession(server, records = [], name = `s${process.pid}-${++sessions}`) {
  const founder = await connectTo(server, lasting(name));
  await founder.subscribeAsync(`${name}/#`, { qos: 1 });
  await founder.endAsync();
  const publisher = await connectTo(server);
  publisher.stream.setNoDelay(true);

  async function add(more, options = { qos: 1 }) {
    const publish = (record) =>
      publisher.publishAsync(`${name}/in`, JSON.stringify(record), options);
    for (let at = 0; at < more.length; at += 20) {
      await Promise.all(more.slice(at, at + 20).map(publish));
    }
  }
  await add(records);
  const [packets, marks] = [[], []];
  let listener;

  return {
    name,
    topic: `${name}/#`,
    publisher,
    add,
    /** A client for `readMqtt`. */
    client: (options = {}, place = server) =>
      connect(urlOf(place), { ...lasting(name, options), manualConnect: true }),
    /** Takes the session, and gives all the packets that it has had so far. */
    async received() {
      listener ??= connect(urlOf(server), { ...lasting(name), reconnectPeriod: 50 })
        .on('connect', () => listener.stream.setNoDelay(true))
        .on('message', (topic, data, packet) => {
          if (topic === `${name}/mark`) marks[Number(data)]();
          else packets.push(packet);
        });
      // What was published before a mark comes before it.
      await new Promise((resolve) => {
        publisher.publish(`${name}/mark`, String(marks.push(resolve) - 1), { qos: 1 });
      });
      return [...packets];
    },
    close: () => Promise.all([publisher.endAsync(true), listener?.endAsync(true)]),
  };
}

/** Notes the ids of the records that the broker has `sent`, and those that it has had `acknowledged`. */
export async function tapOn(server, protocolVersion = 5) {
  const [sent, acknowledged] = [new Set(), []];
  const tap = await startTap(server, () => {
    const ids = new Map();
    const [up, down] = [parser({ protocolVersion }), parser({ protocolVersion })];
    down.on('packet', ({ cmd, messageId, payload }) => {
      if (cmd === 'publish') sent.add(ids.set(messageId, idIn(payload)).get(messageId));
    });
    up.on('packet', ({ cmd, messageId }) => {
      if (cmd === 'puback') acknowledged.push(ids.get(messageId));
    });
    return { up: (bytes) => up.parse(bytes), down: (bytes) => down.parse(bytes) };
  });
  return { ...tap, sent, acknowledged };
}
