import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { connect } from 'amqplib';
import { readAmqp } from 'rx-sluice/amqp';
import { peakAfter } from '../endless.js';

const [SMALL, LARGE] = [60_000, 600_000];
const FILL = fileURLToPath(new URL('../fill-broker.js', import.meta.url));

export async function prepare() {
  const { startRabbitMq } = await import('../../support/servers/brokers.js');
  const server = await startRabbitMq();
  return { input: { url: `amqp://${server.host}:${server.port}` }, dispose: server.stop };
}

const decode = ({ data }) => JSON.parse(data.toString());

const peakFor =
  (count) =>
  async ({ url }) => {
    const name = `bench-${process.pid}`;
    await promisify(execFile)(process.execPath, [FILL, url, name, String(count)]);
    const connection = await connect(url, { recovery: true, noDelay: true });
    const peak = await peakAfter(count, readAmqp(connection, { queue: name, decode }));
    await connection.close();
    return peak;
  };

export const title = 'Peak memory of readAmqp and a sink';
export const unit = 'MB';
export const rounds = 3;

export const contenders = { '60,000': peakFor(SMALL), '600,000': peakFor(LARGE) };

export const ratios = [{ of: '600,000', to: '60,000', atMost: 1.2 }];
