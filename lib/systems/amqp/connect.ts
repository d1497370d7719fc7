import type { RecoveringChannelModel } from 'amqplib';
import { importPeer } from '../../base/import-peer.js';
import { cannotConnect, readPem } from '../../io/connector/connecting.js';
import { conditionOf } from './client.js';
import type { AmqpServer } from './options.js';

/** `what` names the server in errors, and its paths begin at `dir`. The caller closes the connection. */
export async function connectToAmqp(
  what: string,
  server: AmqpServer,
  dir: string,
): Promise<RecoveringChannelModel> {
  const { connect } = await importPeer('RabbitMQ', 'amqplib', () => import('amqplib'));
  const { host, user: username, password = 'guest', heartbeat, cacert, cert, key } = server;
  const isSecure = server.tls || cacert !== undefined || cert !== undefined;
  const { port = isSecure ? 5671 : 5672 } = server;
  // The client unescapes the virtual host even where it is not part of a URL.
  const vhost = encodeURIComponent(server.vhost);
  const protocol = isSecure ? 'amqps' : 'amqp';
  try {
    const connection = await connect(
      { protocol, hostname: host, port, vhost, username, password, heartbeat },
      {
        ...{ ca: readPem(cacert, dir), cert: readPem(cert, dir), key: readPem(key, dir) },
        ...{ noDelay: true, timeout: 20_000, recovery: { initialMaxRetries: 0, maxDelay: 5000 } },
      },
    );
    conditionOf(connection);
    return connection;
  } catch (cause) {
    throw cannotConnect(what, `${host}:${port}`, cause);
  }
}
