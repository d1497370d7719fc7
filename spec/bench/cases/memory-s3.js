import { S3Client } from '@aws-sdk/client-s3';
import { readCsv, readParquet, toCsv, toParquet } from 'rx-sluice/files';
import { s3 } from 'rx-sluice/s3';
import { peakOfReading, writeOrders } from '../files.js';

const COUNT = Number(process.env.ROWS ?? 200_000);
const FORMATS = { CSV: [readCsv, toCsv], Parquet: [readParquet, toParquet] };
const inputs = Object.keys(FORMATS).flatMap((format) => [
  [format, COUNT],
  [format, 10 * COUNT],
]);

const nameOf = (format, count) => `${format}, ${count.toLocaleString('en')} rows`;
const objectOf = (client, format, count) => s3(client, `s3://test/${format}-${count}`);

export const title = 'Peak memory of reading from S3';
export const unit = 'MB';
export const rounds = 3;

export async function prepare() {
  const { credentials, startS3 } = await import('../../support/servers/s3.js');
  const { client, endpoint, stop } = await startS3();
  for (const [format, count] of inputs)
    await writeOrders(count, FORMATS[format][1](objectOf(client, format, count)));
  const input = { endpoint, credentials, region: 'us-east-1', forcePathStyle: true };
  return { input, dispose: stop };
}

const peakFor = (format, count) => async (settings) => {
  const client = new S3Client(settings);
  const source = FORMATS[format][0](objectOf(client, format, count));
  return peakOfReading(source, count).finally(() => client.destroy());
};

export const contenders = Object.fromEntries(
  inputs.map((input) => [nameOf(...input), peakFor(...input)]),
);

export const ratios = Object.keys(FORMATS).map((format) => ({
  of: nameOf(format, 10 * COUNT),
  to: nameOf(format, COUNT),
  atMost: 1.2,
}));
