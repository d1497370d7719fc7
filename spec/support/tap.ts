import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { HOST } from './servers/server.js';

/**
 * Stands just before a broker that cannot be asked what it has delivered or had acknowledged.
 * `watch` is called for each connection, and gives what sees the bytes that go `up` and `down`.
 */
export async function startTap({ port }, watch) {
  const sockets = new Set();
  const listener = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const server = connect({ host: HOST, port, noDelay: true, allowHalfOpen: true });
    const { up, down } = watch();
    for (const [from, to, see] of [
      [client, server, up],
      [server, client, down],
    ]) {
      sockets.add(from);
      from.on('data', see).on('error', () => to.destroy());
      from.pipe(to);
    }
  });
  await once(listener.listen(0, HOST), 'listening');
  return {
    host: HOST,
    port: listener.address().port,
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(listener.close(), 'close');
    },
  };
}

/** The `id` of a test's record, from the start of its JSON. */
export const idIn = (bytes) => Number(/"id":(\d+)/.exec(bytes.toString('latin1', 0, 100))[1]);
