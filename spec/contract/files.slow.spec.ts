import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { readCsv, readJsonLines, readParquet } from 'rx-sluice/files';
import { toCsv, toJsonLines, toParquet } from 'rx-sluice/files';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { all, parquetFilesIn, send } from '../support/files.js';
import { tempDir } from '../support/temp-dir.js';
import { describeContract } from './suite.js';

const fromFile = (name, write, read) => async (records) => {
  const path = join(tempDir(), name);
  await send([records], write(path));
  return { source: read(path, { batchSize: 10 }), launch: () => read(path) };
};

describeContract(sourceChecks, {
  readJsonLines: {
    open: fromFile('records.jsonl', toJsonLines, readJsonLines),
    batchSize: 10,
    // One chunk of 64 KB, in lines of at least 16 bytes.
    holds: 4096,
    faults: {},
    badOptions: { splitArrays: () => readJsonLines('records.jsonl', { splitArrays: 1 }) },
  },
  readParquet: {
    open: fromFile('records.parquet', (path) => toParquet(path, { rowGroupSize: 25 }), readParquet),
    batchSize: 10,
    holds: 50,
    faults: {},
    badOptions: { columns: () => readParquet('records.parquet', { columns: [] }) },
  },
});

const toFile = (name, write, read) => () => {
  const path = join(tempDir(), name);
  return {
    sink: write(path),
    launch: () => write(path),
    stored: () => (existsSync(path) ? read(path) : []),
  };
};

const csvRecords = async (path) =>
  (await all(readCsv(path))).map((row) => ({ ...row, id: Number(row.id) }));

const toParquetWith = (options) => () => {
  const dir = tempDir();
  const stored = async () => (await parquetFilesIn(dir)).flat();
  const launch = () => toParquet(join(dir, 'records.parquet'), options);
  return { sink: launch(), launch, stored };
};

describeContract(sinkChecks, {
  toCsv: {
    open: toFile('records.csv', toCsv, csvRecords),
    faults: {},
    holds: 30,
    badOptions: { delimiter: () => toCsv('records.csv', { delimiter: '"' }) },
  },
  'toJsonLines, zipped': {
    open: toFile('records.jsonl.gz', toJsonLines, (path) => all(readJsonLines(path))),
    faults: {},
    holds: 30,
    badOptions: { target: () => toJsonLines(7) },
  },
  'toJsonLines, to a stream': {
    open() {
      const chunks = [];
      const write = (chunk, _encoding, done) => setImmediate(() => done(void chunks.push(chunk)));
      const stored = () => all(readJsonLines([...chunks]));
      return { sink: toJsonLines(new Writable({ write })), stored };
    },
    holds: 30,
  },
  toParquet: {
    open: toParquetWith({}),
    faults: {},
    holds: 30,
    readableAtEnd: true,
    badOptions: { columns: () => toParquet('records.parquet', { columns: { id: 'number' } }) },
  },
  'toParquet, rolling': { open: toParquetWith({ rollRows: 50, rollMs: 50 }), holds: 30 },
});
