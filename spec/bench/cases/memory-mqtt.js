import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { connect } from 'mqtt';
import { readMqtt } from 'rx-sluice/mqtt';
import { peakAfter } from '../endless.js';

const [SMALL, LARGE] = [60_000, 600_000];
const FILL = fileURLToPath(new URL('../fill-broker.js', import.meta.url));

export async function prepare() {
  const { startMosquitto } = await import('../../support/servers/brokers.js');
  const server = await startMosquitto();
  return { input: { url: `mqtt://${server.host}:${server.port}` }, dispose: server.stop };
}

const decode = ({ data }) => JSON.parse(data.toString());

const peakFor =
  (count) =>
  async ({ url }) => {
    const name = `bench-${process.pid}`;
    await promisify(execFile)(process.execPath, [FILL, url, name, String(count)]);
    const client = connect(url, {
      clientId: name,
      clean: false,
      manualConnect: true,
      protocolVersion: 5,
      properties: { sessionExpiryInterval: 60, receiveMaximum: 2000 },
    });
    return peakAfter(count, readMqtt(client, { topic: name, decode }));
  };

export const title = 'Peak memory of readMqtt and a sink';
export const unit = 'MB';
export const rounds = 3;

export const contenders = { '60,000': peakFor(SMALL), '600,000': peakFor(LARGE) };

export const ratios = [{ of: '600,000', to: '60,000', atMost: 1.2 }];
