import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readAmqp } from 'rx-sluice/amqp';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { connectTo, openQueue, parse, tapOn } from '../../../support/amqp.js';
import { certificateIn } from '../../../support/certificate.js';
import { startRabbitMq } from '../../../support/servers/brokers.js';
import { freePort } from '../../../support/servers/ports.js';
import { HOST } from '../../../support/servers/server.js';

export let server;
export let tls;
beforeAll(async () => {
  const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-keys-'));
  tls = { dir, port: await freePort(), ...(await certificateIn(dir)) };
  server = await startRabbitMq([
    'max_message_size = 2000000',
    `listeners.ssl.1 = ${HOST}:${tls.port}`,
    `ssl_options.certfile = ${tls.cert}`,
    `ssl_options.keyfile = ${tls.key}`,
    'ssl_options.verify = verify_none',
    'ssl_options.fail_if_no_peer_cert = false',
  ]);
});
afterAll(async () => {
  await server.stop();
  rmSync(tls.dir, { recursive: true });
});

export const ofType = (type) => ({ arguments: { 'x-queue-type': type } });
export const closing = (thing, close) => (onTestFinished(() => close(thing)), thing);
export const connectionTo = async (place, options) =>
  closing(await connectTo(place, options), (one) => one.close());
export const recordsIn = (messages) => messages.map(({ content }) => JSON.parse(content));

export async function open(records = [], options = {}) {
  const opened = closing(await openQueue(server, records, options), (one) => one.close());
  const source = (more = {}, connection = opened.connection) =>
    readAmqp(connection, { queue: opened.queue, decode: parse, flushMs: 10, ...more });
  return { ...opened, source };
}

export async function tapped() {
  const tap = closing(await tapOn(server), (one) => one.stop());
  return { ...tap, connection: await connectionTo(tap) };
}
