import { mkdir } from 'node:fs/promises';
import { run } from 'rx-sluice';
import { readFiles, toCsv } from 'rx-sluice/files';
import { bufferCount, concatMap, of } from 'rxjs';
import { memoryCase } from '../files.js';

const BATCHES_A_FILE = 2;

/** A folder with a file for each 2,000 rows, so that the files are ten times as many too. */
const toFolder = (path) => (batches) =>
  batches.pipe(
    bufferCount(BATCHES_A_FILE),
    concatMap(async (some, at) => {
      await mkdir(path, { recursive: true });
      await run(of(...some).pipe(toCsv(`${path}/part-${at}.csv`)));
    }),
  );

const read = (path) =>
  readFiles(`${path}/*.csv`, { checkpoint: `${path}.${crypto.randomUUID()}.json` });

export const title = 'Peak memory of readFiles, with a checkpoint';
export const { unit, rounds, prepare, contenders, ratios } = memoryCase(read, toFolder);
