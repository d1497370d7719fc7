// Each broker's server, and the means to look into it.
import { join } from 'node:path';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import Redis from 'ioredis';
import { natsBroker } from 'rx-sluice/nats';
import { redisBroker } from 'rx-sluice/redis';
import { connectTo } from '../../../../support/nats.js';
import { HOST, startServer } from '../../../../support/servers/server.js';

/** A server that keeps its data through `restart()`, and loses it in `restartEmpty()`. */
async function startForgetful(name, args, ready) {
  let life = 1;
  const server = await startServer(name, { ready, args: (dir, port) => args(dir, port, life) });
  return Object.assign(server, { restartEmpty: () => (life++, server.restart()) });
}

const nats = {
  system: 'NATS',
  start: () =>
    startForgetful(
      'nats-server',
      (dir, port, life) => ['-a', HOST, '-p', port, '-js', '-sd', join(dir, `${life}`)],
      /Server is ready/,
    ),
  async connect(server, name) {
    const connection = await connectTo(server);
    const { streams, consumers } = await jetstreamManager(connection);
    const count = async (kind) => (await streams.info(`sluice-${name}-${kind}`)).state.messages;
    return {
      broker: (options) => natsBroker(connection, { name, ...options }),
      plant: (place, data) =>
        jetstream(connection).publish(`sluice.workflow.${name}.${place.join('.')}`, data),
      stored: async () => (await count('reports')) + (await count('orders')),
      setAside: () => count('unreadable'),
      inboxes: async () =>
        (await consumers.list(`sluice-${name}-orders`).next()).map((info) => info.name),
      ping: () => connection.rtt(),
      close: () => connection.close(),
    };
  },
};

const redis = {
  system: 'Redis',
  start: () =>
    startForgetful(
      'redis-server',
      (dir, port, life) => [
        ...['--bind', HOST, '--port', port, '--dir', dir, '--save', ''],
        ...['--appendonly', 'yes', '--appendfsync', 'no', '--appendfilename', `${life}.aof`],
      ],
      /Ready to accept connections/,
    ),
  async connect({ host, port }, name) {
    const client = new Redis({ host, port, retryStrategy: () => 20, maxRetriesPerRequest: null });
    client.on('error', () => undefined);
    const prefix = `sluice:workflow:${name}`;
    const inboxKeys = () => client.keys(`${prefix}:orders:*`);
    return {
      broker: (options) => redisBroker(client, { name, ...options }),
      plant: (place, data) => client.xadd(`${prefix}:${place.join(':')}`, '*', 'data', data),
      async stored() {
        const keys = [`${prefix}:reports`, ...(await inboxKeys())];
        return (await Promise.all(keys.map((key) => client.xlen(key)))).reduce((a, b) => a + b);
      },
      setAside: () => client.xlen(`${prefix}:unreadable`),
      inboxes: async () => (await inboxKeys()).map((key) => key.split(':').at(-1)),
      ping: () => client.ping(),
      close: () => client.disconnect(),
    };
  },
};

export const SYSTEMS = [nats, redis];
