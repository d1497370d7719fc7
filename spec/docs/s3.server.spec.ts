// The examples and job blocks of the manual's page on S3.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { readFiles, toCsv } from 'rx-sluice/files';
import { loadJob } from 'rx-sluice/job';
import { readObjects, s3, toObjects } from 'rx-sluice/s3';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { all, send } from '../support/files.js';
import { prepareJob, project, runJob } from '../support/jobs.js';
import { useS3 } from '../support/s3.js';
import { credentials } from '../support/servers/s3.js';
import { tempDir } from '../support/temp-dir.js';
import { root } from './manual.js';

const rig = useS3(['test', 'pictures', 'thumbnails', 'shop']);
const { accessKeyId, secretAccessKey } = credentials;

async function example(name, file) {
  const env = {
    ...process.env,
    ...{ S3_ENDPOINT: rig.server.endpoint, S3_KEY: accessKeyId, S3_SECRET: secretAccessKey },
  };
  const args = ['--import', 'tsx', `docs/examples/s3/${name}.ts`, file];
  return (await promisify(execFile)(process.execPath, args, { cwd: root, env })).stdout;
}

test('the example makes a thumbnail of each picture, once', async () => {
  const { client } = rig.server;
  const picture = () =>
    sharp({ create: { width: 800, height: 400, channels: 3, background: 'teal' } });
  const objects = [
    { key: 'a.jpg', body: await picture().jpeg().toBuffer() },
    { key: '2026/b.png', body: await picture().png().toBuffer() },
    { key: 'c.jpg', body: 'words' },
  ];
  await send([objects], toObjects(client, 's3://pictures'));
  const checkpoint = join(tempDir(), 'done');
  expect(await example('thumbnails', checkpoint)).toBe(
    's3://pictures/c.jpg is no picture.\nMade 2 thumbnails.\n',
  );
  expect(await example('thumbnails', checkpoint)).toBe('Made 0 thumbnails.\n');
  const made = await all(readObjects(client, 's3://thumbnails'));
  expect(made.map(({ key }) => key)).toEqual(['2026/b.png.webp', 'a.jpg.webp']);
  expect(await sharp(made[0].body).metadata()).toMatchObject({ width: 200, height: 100 });
});

test('the example puts each order in the folder of its day, once', async () => {
  const at = (key) => s3(rig.server.client, `s3://shop/${key}`);
  const store = join(tempDir(), 'orders.db');
  const orders = ['2026-03-04', '2026-03-05'].map((day, id) => ({ id: String(id), day }));
  for (const order of orders) {
    await send([[order]], toCsv(at(`incoming/${order.id}.csv`)));
    await example('orders', store);
  }
  expect(await all(readFiles(at('orders/day=*/*.parquet')))).toEqual(orders);
});

const connectionsWith = (more?) => ({
  lake: {
    ...{ type: 's3', endpoint: rig.server.endpoint },
    ...{ access_key_id: accessKeyId, secret_access_key: secretAccessKey, ...more },
  },
});
const input = [
  { id: '1', day: 'a' },
  { id: '2', day: 'b' },
];

test.each([
  ['files.write_csv', 'a.csv', {}, 1],
  ['files.write_jsonl', 'a.jsonl.gz', { partition_by: 'day', new_file: true }, 2],
  ['parquet.write', 'a.parquet', {}, 2],
  ['parquet.write', 'a.parquet', { roll_rows: 1 }, 2],
])('two runs of %s to %s with %o keep the rows of %i', async (uses, key, more, runs) => {
  const { at, address } = rig.folder();
  const steps = [{ uses, with: { connection: 'lake', file: address(key), ...more } }];
  for (let run = 0; run < 2; run++)
    await runJob({ steps }, { input, connections: connectionsWith() });
  const stored = (await all(readFiles(at('')))).sort((one, other) => one.id - other.id);
  expect(stored).toEqual(input.flatMap((record) => new Array(runs).fill(record)));
});

test('a job with a store reads a glob of a bucket, and writes each new row once', async () => {
  const { at, address, put } = rig.folder();
  const lake = (file, more) => ({ connection: 'lake', file: address(file), ...more });
  const dir = project({
    'connections.dy.yaml': connectionsWith(),
    'jobs/copy.dy.yaml': {
      state: {},
      input: { uses: 'files.read_csv', with: lake('in/*.csv', { checkpoint: 'done.json' }) },
      steps: [{ uses: 'parquet.write', with: lake('out/a.parquet', { partition_by: 'day' }) }],
    },
    'data/.keep': '',
  });
  for (const { id, day } of input) {
    await put(`in/${id}.csv`, `id,day\n${id},${day}\n`);
    await (
      await (await loadJob('copy', { dir })).start()
    ).done;
  }
  expect(await all(readFiles(at('out/')))).toEqual(input);
});

test('a job keeps its dead letters in a bucket', async () => {
  const { at, address } = rig.folder();
  const writing = (file) => ({ connection: 'lake', file: address(file) });
  const job = {
    dead_letter: { uses: 'files.write_jsonl', with: writing('letters.jsonl') },
    steps: [{ uses: 'files.write_csv', with: { ...writing('a.csv'), columns: ['id'] } }],
  };
  await runJob(job, { input, connections: connectionsWith() });
  const letters = await all(readFiles(at('letters.jsonl')));
  expect(letters.map(({ value }) => JSON.parse(value))).toEqual(input);
});

test.each([
  [{ file: 's3://test/a.csv' }, {}, 'Name an s3 connection'],
  [{ file: 'a.csv', connection: 'lake' }, {}, "such as 's3://bucket"],
  [{ file: 's3://test/a', connection: 'lake' }, { secret_access_key: undefined }, 'or neither'],
])('a job that writes with %o is refused', async (options, connection, message) => {
  const steps = [{ uses: 'files.write_csv', with: options }];
  const starting = prepareJob({ steps }, { connections: connectionsWith(connection) });
  await expect(starting.then(({ job }) => job.start())).rejects.toThrow(message);
});

const objects = (block, options) => ({
  uses: `s3.${block}_objects`,
  with: { connection: 'lake', ...options },
});

test('a job copies each new object whole, and replays one that it rejected', async () => {
  const { client } = rig.server;
  const { address } = rig.folder();
  const body = Buffer.from([0xff, 0, 0xfe]);
  const put = (key, bytes = body) =>
    send([[{ key, body: bytes, contentType: 'image/png' }]], toObjects(client, address('in/')));
  const copies = () => all(readObjects(client, address('out/')));
  const jobWith = (expression) => ({
    input: objects('read', { file: address('in/*.png'), checkpoint: true, max_object_bytes: 3 }),
    steps: [
      { uses: 'add_field', with: { field: 'key', language: 'jmespath', expression } },
      objects('write', { folder: address('out/') }),
    ],
  });
  const dir = project({
    'connections.dy.yaml': connectionsWith(),
    'jobs/copy.dy.yaml': jobWith("join('/', ['copy', key])"),
  });
  const run = async () => (await (await loadJob('copy', { dir })).start()).done;

  await Promise.all([put('a.png'), put('large.png', Buffer.alloc(4)), put('a.txt')]);
  const first = await run();
  expect(first).toMatchObject({ exitCode: 3, rejected: 1 });
  expect(readFileSync(first.deadLetterFile, 'utf8')).toContain('raise max_object_bytes');
  const copy = { body, contentType: 'image/png' };
  expect(await copies()).toMatchObject([{ key: 'copy/a.png', ...copy }]);

  await put('b.png');
  writeFileSync(join(dir, 'jobs/copy.dy.yaml'), JSON.stringify(jobWith("join('/', ['..', key])")));
  const { rejected, deadLetterFile } = await run();
  expect(rejected).toBe(1);
  writeFileSync(deadLetterFile, readFileSync(deadLetterFile, 'utf8').replaceAll('../', ''));
  await (
    await (await loadJob('copy', { dir })).replay({ files: [deadLetterFile] })
  ).done;
  expect(await copies()).toMatchObject([{ key: 'b.png', ...copy }, { key: 'copy/a.png' }]);
});

test.each([
  ['s3://test/in/*.png', 's3://test/in'],
  ['s3://test/in/**/*.png', 's3://test/in/small/'],
  ['s3://test', 's3://test/small/'],
])('a job that reads the objects %s and writes to %s is refused', async (file, folder) => {
  const job = { input: objects('read', { file }), steps: [objects('write', { folder })] };
  const starting = prepareJob(job, { connections: connectionsWith() });
  await expect(starting.then(({ job }) => job.start())).rejects.toThrow(
    'would read this folder too',
  );
});
