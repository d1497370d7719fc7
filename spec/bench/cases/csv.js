import { createReadStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { parse } from 'csv-parse';
import { run, sink } from 'rx-sluice';
import { readCsv, toCsv } from 'rx-sluice/files';
import { inferSchema, initParser } from 'udsv';
import { filesOf } from '../files.js';
import { perSecond } from '../measure.js';

const ROWS = 500_000;

/** `read` streams the file into objects with a string for each column, and shows each to `see`. */
const reading = (read) => (paths) =>
  perSecond(ROWS, async () => {
    let seen = 0;
    await read(paths[ROWS], (record) => {
      if (record.note) seen++;
    });
    return seen;
  });

export const title = 'Half a million CSV rows of 8 columns, streamed into objects';
export const unit = 'rows/s';
export const prepare = filesOf(toCsv, [ROWS]);

export const contenders = {
  readCsv: reading((path, see) => run(readCsv(path).pipe(sink((batch) => batch.forEach(see))))),

  udsv: reading(async (path, see) => {
    let parser;
    for await (const text of createReadStream(path, 'utf8')) {
      parser ??= initParser(inferSchema(text));
      parser.chunk(text, parser.stringObjs, see);
    }
    parser.end();
  }),

  'csv-parse': reading((path, see) =>
    finished(
      createReadStream(path)
        .pipe(parse({ columns: true }))
        .on('data', see),
    ),
  ),
};

export const ratios = [
  { of: 'readCsv', to: 'udsv', atLeast: 0.75 },
  { of: 'readCsv', to: 'csv-parse', atLeast: 4 },
];
