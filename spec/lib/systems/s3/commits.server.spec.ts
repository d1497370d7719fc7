// In a run with a store, a last sink holds each row once, at whichever request its process dies.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { AbortMultipartUploadCommand, DeleteObjectCommand } from '@aws-sdk/client-s3';
import fc from 'fast-check';
import { batch, pull, run, start, unbatch } from 'rx-sluice';
import { readFiles, readJsonLines, toCsv, toJsonLines } from 'rx-sluice/files';
import { concat } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { all } from '../../../support/files.js';
import { useS3 } from '../../../support/s3.js';
import { credentials } from '../../../support/servers/s3.js';
import { cutting, range, rows, setting, sinkOf, small } from '../../io/files/in-commits.js';
import { writeInput } from '../../io/files/in-commits.js';

const rig = useS3();
const COUNT = 150;

const idsUnder = async (pattern) =>
  (await all(readFiles(pattern, { settleMs: 0 })))
    .map(({ id }) => Number(id))
    .sort((a, b) => a - b);

/** Runs `make(client)` until `isFatal(command)`. That request arrives or not, and none after it does. */
async function runUntil(make, options, isFatal, arrives = false) {
  let isDead = false;
  const underWay = [];
  const client = rig.watched(async (command, _input, call) => {
    if (!isDead && isFatal(command)) {
      isDead = true;
      if (arrives) await call().catch(() => undefined);
      handle.abort();
    }
    if (isDead) throw new Error('The process is dead.');
    // A request that an abort cuts off could still reach the server during the next run.
    return underWay[underWay.push(call()) - 1];
  });
  const send = client.send.bind(client);
  client.send = (command) => send(command);
  const handle = start(make(client), options);
  const isFinished = await handle.done.then(
    () => true,
    (error) => (isDead ? false : Promise.reject(error)),
  );
  isDead = true;
  await Promise.allSettled(underWay);
  return isFinished;
}

async function scene(kind, key, sinkOptions) {
  const { at, options } = setting();
  const folder = rig.folder();
  await writeInput(at('in.jsonl'), rows(COUNT));
  const pending = new Set(rows(COUNT));
  // Every third acknowledgement is lost.
  const ack = (record) => record.id % 3 === 0 || pending.delete(record);
  // With a checkpoint, a run that dies after its last commit does not start over.
  const checkpoint = sinkOptions.append || sinkOptions.partitionBy ? at('done') : undefined;
  const source =
    kind === 'file'
      ? readFiles(at('in.jsonl'), { ...small, settleMs: 0, checkpoint }).pipe(unbatch())
      : pull(() => [...pending], { ack, id: ({ id }) => id });
  const make = (client) =>
    source.pipe(
      cutting(({ id }) => id % 50 === 25),
      batch({ size: 13 }),
      sinkOf(key)(folder.at(key, client), sinkOptions),
    );
  return { ...folder, options, make };
}

const byParity = ({ id }) => ({ odd: id % 2 });

it.each([
  ['file', 'a.csv.gz', {}],
  ['file', 'a.parquet', {}],
  ['file', 'a.csv', { append: true }],
  ['file', 'a.parquet', { partitionBy: byParity }],
  ['queue', 'a.jsonl', {}],
  ['queue', 'a.csv', { partitionBy: byParity, rollRows: 20 }],
  ['queue', 'a.parquet', { append: true }],
])('holds each record of a %s once in %s with %o', async (kind, key, sinkOptions) => {
  const deaths = fc.array(fc.tuple(fc.integer({ min: 2, max: 20 }), fc.boolean()), {
    minLength: 3,
    maxLength: 4,
  });
  const property = fc.asyncProperty(deaths, async (all) => {
    const { at, keys, uploads, options, make } = await scene(kind, key, sinkOptions);
    for (const [fatal, arrives] of all) {
      let count = 0;
      await runUntil(make, options, () => ++count === fatal, arrives);
    }
    await run(make(rig.server.client), options);
    expect(await idsUnder(at(''))).toEqual(range(COUNT));
    const hidden = (await keys()).filter((one) => one.startsWith('.'));
    expect([hidden, await uploads()]).toEqual([[], []]);
  });
  await fc.assert(property, { seed: 16, numRuns: 3, endOnFailure: true });
});

it('refuses to go on if an upload that a commit covers has been aborted', async () => {
  const { uploads, options, make } = await scene('queue', 'a.jsonl', {});
  await runUntil(make, options, (command) => command === 'CompleteMultipartUpload');
  for (const upload of await uploads())
    await rig.server.client.send(new AbortMultipartUploadCommand(upload));
  await expect(run(make(rig.server.client), options)).rejects.toThrow(
    /committed rows in an upload to s3:.*which has been aborted/,
  );
});

it('goes on if somebody has taken away the objects that it finished', async () => {
  const { at, address, keys, options, make } = await scene('queue', 'a.jsonl', {});
  let uploadsLeft = 2;
  await runUntil(make, options, (command) => command.startsWith('Create') && --uploadsLeft === 0);
  const taken = await idsUnder(at(''));
  for (const key of await keys()) {
    const Key = address(key).slice('s3://test/'.length);
    await rig.server.client.send(new DeleteObjectCommand({ Bucket: 'test', Key }));
  }
  await run(make(rig.server.client), options);
  expect([...taken, ...(await idsUnder(at('')))]).toEqual(range(COUNT));
});

it('makes a file with a header of its parts when a source that acknowledges comes late', async () => {
  const { at: onDisk, options } = setting();
  const { at, put, text } = rig.folder();
  await Promise.all([writeInput(onDisk('in.jsonl'), rows(100)), put('a.csv', 'id\n105\n')]);
  const late = pull([rows(5, 100)], { ack: () => undefined, id: () => 'only' });
  const source = concat(readJsonLines(onDisk('in.jsonl'), small), late);
  await run(
    source.pipe(
      cutting(({ id }) => id % 30 === 0),
      toCsv(at('a.csv')),
    ),
    options,
  );
  expect([await idsUnder(at('*.csv')), await text('a.csv')]).toEqual([range(106), 'id\n105\n']);
});

describe.each(['a bucket', 'a disk'])('partitions in %s', (place) => {
  it('hold each row once after real kills', async () => {
    const { at: onDisk } = setting();
    const folder = rig.folder();
    await run(pull([rows(3000)]).pipe(toJsonLines(onDisk('in.jsonl'))));
    const isDisk = place === 'a disk';
    const settings = { endpoint: rig.server.endpoint, region: 'us-east-1', credentials };
    const code = `
      import { S3Client } from '@aws-sdk/client-s3';
      import { batch, run, unbatch } from 'rx-sluice';
      import { readJsonLines, toParquet } from 'rx-sluice/files';
      import { s3 } from 'rx-sluice/s3';
      import { openSqlite, sqlState } from 'rx-sluice/sql';
      import { tap } from 'rxjs';
      const [input, store, output, killAt] = process.argv.slice(1);
      const client = new S3Client({ ...${JSON.stringify(settings)}, forcePathStyle: true });
      const target = output.startsWith('s3:') ? s3(client, output) : output;
      const kill = tap((batch) => {
        if (batch[0].id >= Number(killAt)) process.kill(process.pid, 'SIGKILL');
      });
      const write = toParquet(target, { partitionBy: ({ id }) => ({ third: id % 3 }), rollMs: 20 });
      const state = sqlState(openSqlite(store), 'run');
      await run(readJsonLines(input, { batchSize: 50 }).pipe(write, kill), { state });`;
    const output = isDisk ? onDisk('out/a.parquet') : folder.address('a.parquet');
    const ends = [];
    for (const killAt of ['1000', '2000', 'Infinity']) {
      const args = ['--input-type=module', '--eval', code, onDisk('in.jsonl'), onDisk('db')];
      const cwd = new URL('../../../..', import.meta.url);
      const child = spawn(process.execPath, [...args, output, killAt], { cwd, stdio: 'ignore' });
      onTestFinished(() => child.kill());
      const [exitCode, signal] = await once(child, 'exit');
      ends.push(signal ?? exitCode);
    }
    expect(ends).toEqual(['SIGKILL', 'SIGKILL', 0]);
    expect(await idsUnder(isDisk ? onDisk('out') : folder.at(''))).toEqual(range(3000));
    const left = isDisk ? readdirSync(onDisk('out')) : await folder.uploads();
    expect(left).toEqual(isDisk ? ['third=0', 'third=1', 'third=2'] : []);
  });
});
