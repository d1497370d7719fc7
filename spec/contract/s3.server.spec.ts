import { readFiles, readJsonLines, toJsonLines } from 'rx-sluice/files';
import { readObjects, s3, toObjects } from 'rx-sluice/s3';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { catchError, EMPTY, map, pipe, throwError } from 'rxjs';
import { all, send } from '../support/files.js';
import { useS3 } from '../support/s3.js';
import { s3ClientAt } from '../support/servers/s3.js';
import { describeContract, SILENCE_MS } from './suite.js';

const rig = useS3();
const timing = { faults: { silenceMs: SILENCE_MS }, quietMs: 50, timeoutMs: 120_000 };

/** A folder, and clients that end with the check. `make(client, options)` gives the subject. */
function fixture(make) {
  const clients = [];
  const clientAt = (address) => clients[clients.push(s3ClientAt(address)) - 1];
  const own = clientAt(rig.server);
  return {
    own,
    made: make(own, {}),
    launch: async (via, timeoutMs) => make(clientAt(await via(rig.server)), { timeoutMs }),
    close: () => clients.forEach((client) => client.destroy()),
  };
}

const unlessNone = catchError((error) =>
  /no file matches/.test(error.message) ? EMPTY : throwError(() => error),
);

/** Few objects hold many records, unless those are large. */
const toObject = (records) => ({ key: String(records[0].id), body: JSON.stringify(records) });
const recordsIn = ({ body }) => JSON.parse(Buffer.from(body).toString());
const inGroups = (records, size) =>
  Array.from({ length: Math.ceil(records.length / size) }, (_, at) =>
    records.slice(at * size, (at + 1) * size),
  );

describeContract(sourceChecks, {
  'readJsonLines from S3': {
    async open(records) {
      const address = rig.folder().address('records.jsonl');
      const read = (client, options, own) => readJsonLines(s3(client, address, options), own);
      const { own, launch, close } = fixture(read);
      await send([records], toJsonLines(s3(own, address)));
      return { source: read(own, {}, { batchSize: 10 }), launch, close };
    },
    ...timing,
    batchSize: 10,
    holds: 4096,
    commits: true,
    badOptions: { timeoutMs: () => s3(rig.server.client, 's3://test/a', { timeoutMs: 0 }) },
  },
  readObjects: {
    async open(records) {
      const address = rig.folder().address();
      const read = (client, options) =>
        readObjects(client, address, { ...options, batchSize: 1 }).pipe(
          map(([object]) => recordsIn(object)),
        );
      const { own, made: source, launch, close } = fixture(read);
      const groups = inGroups(records, records[0]?.text?.length > 1e5 ? 1 : 25);
      await send([groups.map(toObject)], toObjects(own, address));
      return { source, launch, close };
    },
    ...timing,
    batchSize: 25,
    holds: 100,
    commits: true,
    badOptions: {
      maxObjectBytes: () => readObjects(rig.server.client, 's3://test', { maxObjectBytes: 0 }),
    },
  },
});

describeContract(sinkChecks, {
  'toJsonLines to S3': {
    open() {
      const address = rig.folder().address('records.jsonl');
      const write = (client, options) =>
        toJsonLines(s3(client, address, options), { rollRows: 10 });
      const { own, launch, close } = fixture(write);
      const series = s3(own, address.replace('.jsonl', '*.jsonl'));
      const stored = () => all(readFiles(series).pipe(unlessNone));
      // Only the checks of a link need an object for each batch.
      return { sink: toJsonLines(s3(own, address)), launch, stored, close };
    },
    ...timing,
    faults: { silenceMs: SILENCE_MS, wholeWrites: true },
    holds: 30,
    readableAtEnd: true,
  },
  toObjects: {
    open() {
      const address = rig.folder().address();
      const write = (client, options) =>
        pipe(
          map((records) => ({ ...toObject(records), records })),
          toObjects(client, address, { ...options, concurrency: 2, prefetch: 2 }),
          map(({ records }) => records),
        );
      const { own, made: sink, launch, close } = fixture(write);
      const stored = async () =>
        (await all(readObjects(own, address).pipe(unlessNone))).flatMap(recordsIn);
      return { sink, launch, stored, close };
    },
    ...timing,
    faults: { silenceMs: SILENCE_MS, wholeWrites: true },
    holds: 50,
    order: 'none',
    badOptions: { address: () => toObjects(rig.server.client, 's3://test/*.png') },
  },
});
