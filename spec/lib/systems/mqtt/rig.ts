import { writeFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readMqtt } from 'rx-sluice/mqtt';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { connectTo, openSession, parse } from '../../../support/mqtt.js';
import { startMosquitto } from '../../../support/servers/brokers.js';

export let server;
let dir;
beforeAll(async () => {
  dir = mkdtempSync(join(tmpdir(), 'rx-sluice-acl-'));
  writeFileSync(join(dir, 'acl'), 'topic deny secret/#\ntopic readwrite #\n');
  server = await startMosquitto(['max_packet_size 200000', `acl_file ${join(dir, 'acl')}`]);
});
afterAll(async () => {
  await server.stop();
  rmSync(dir, { recursive: true });
});

export const closing = (thing, close) => (onTestFinished(() => close(thing)), thing);
export const ownServer = async (settings) =>
  closing(await startMosquitto(settings), (one) => one.stop());
export const writer = async (place = server, options = {}) =>
  closing(await connectTo(place, options), (client) => client.endAsync(true));

export async function open(records = [], { name = undefined, at = server } = {}) {
  const session = closing(await openSession(at, records, name), (one) => one.close());
  const source = (options = {}, client = session.client()) =>
    readMqtt(client, { topic: session.topic, decode: parse, flushMs: 10, ...options });
  return { ...session, source };
}
