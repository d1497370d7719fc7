import { PassThrough, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { generate, paginate, pull } from 'rx-sluice';
import { readCsv } from 'rx-sluice/files';
import { sourceChecks } from 'rx-sluice/testing';
import { map } from 'rxjs';
import { tempFile } from '../support/temp-dir.js';
import { openBroker } from './broker.js';
import { describeContract } from './suite.js';

const csvLines = (records) =>
  [Object.keys(records[0]), ...records.map(Object.values)].map((row) => `${row.join()}\n`);
const parsed = map((rows) => rows.map((row) => ({ ...row, id: Number(row.id) })));

describeContract(sourceChecks, {
  'pull from an array': {
    open: (records) => ({ source: pull(records) }),
    holds: 0,
    badOptions: { ack: () => pull([], { ack: true }) },
  },
  'pull from an iterator': {
    open: (records) => ({ source: pull(records.values()) }),
    holds: 0,
    oneShot: true,
  },
  'pull from an async generator, with ack': {
    open(records) {
      const acknowledged = new Set();
      async function* read() {
        yield* records.filter(({ id }) => !acknowledged.has(id));
      }
      const ack = ({ id }) => nextTurn().then(() => acknowledged.add(id));
      const launch = () => pull(read, { ack });
      return { source: launch(), launch, acknowledged: () => acknowledged };
    },
    faults: {},
    holds: 0,
    acknowledges: true,
  },
  'pull of batches from a server on a socket': {
    open: (records) => openBroker(records, 5),
    batchSize: 5,
    holds: 0,
    endless: true,
    acknowledges: true,
    quietMs: 30,
  },
  'pull from a stream that is fed once it listens': {
    open(records) {
      const acknowledged = new Set();
      let inbox;
      const listen = () => (inbox = new PassThrough({ objectMode: true }));
      const unsent = () => Readable.from(records.filter(({ id }) => !acknowledged.has(id)));
      return {
        source: pull(listen, { ack: ({ id }) => acknowledged.add(id) }),
        feed: (signal) => pipeline(unsent(), inbox, { signal, end: false }),
        acknowledged: () => acknowledged,
      };
    },
    holds: 0,
    endless: true,
    acknowledges: true,
  },
  'paginate, with a checkpoint': {
    open(records) {
      let [saved, fetched] = [undefined, 0];
      const launch = () =>
        paginate({
          fetch: (at = 0) => records.slice(at, (fetched = at + 5)),
          next: (_, { cursor = 0, count }) => count > 0 && cursor + count,
          checkpoint: { load: () => saved, save: (text) => (saved = text) },
          batchSize: 5,
        });
      function acknowledged() {
        const { cursor = '1:[0]', given = [] } = JSON.parse(saved ?? '{}');
        const count = JSON.parse(cursor.slice(2))[0] + given.length;
        return records.slice(0, count).map(({ id }) => id);
      }
      return { source: launch(), launch, acknowledged, fetched: () => fetched };
    },
    batchSize: 5,
    holds: 15,
    acknowledges: true,
    commits: true,
    faults: { wholeAcks: true },
  },
  generate: {
    open(records) {
      let made = 0;
      const make = (index) => {
        made++;
        return records[index];
      };
      const launch = () => generate(make, { count: records.length });
      return { source: launch(), launch, fetched: () => made };
    },
    faults: {},
    holds: 0,
    badOptions: { count: () => generate(Number, { count: -1 }) },
  },
  'readCsv from a file': {
    open(records) {
      const path = tempFile('records.csv', csvLines(records).join(''));
      return {
        source: readCsv(path, { batchSize: 10 }).pipe(parsed),
        launch: () => readCsv(path).pipe(parsed),
      };
    },
    faults: {},
    batchSize: 10,
    // One chunk of 64 KB, in rows of at least 8 bytes.
    holds: 8192,
    badOptions: { batchSize: () => readCsv('records.csv', { batchSize: 0 }) },
  },
  'readCsv from a stream': {
    open(records) {
      let lines = 0;
      function* read() {
        for (const line of csvLines(records)) {
          lines++;
          yield line;
        }
      }
      const stream = Readable.from(read(), { highWaterMark: 1 });
      return {
        source: readCsv(stream, { batchSize: 10, delimiter: ',' }).pipe(parsed),
        fetched: () => lines - 1,
      };
    },
    batchSize: 10,
    holds: 15,
    oneShot: true,
  },
});
