import { randomUUID } from 'node:crypto';
import { GetObjectCommand, ListMultipartUploadsCommand } from '@aws-sdk/client-s3';
import { paginateListObjectsV2, PutObjectCommand } from '@aws-sdk/client-s3';
import { s3 } from 'rx-sluice/s3';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { s3ClientAt, startS3 } from './servers/s3.js';

const Bucket = 'test';

/** One server for a file of tests. */
export function useS3(buckets?) {
  const rig = {
    server: undefined,
    /** A folder of its own for a test. */
    folder: () => folderIn(rig.server.client),
    /** A client whose every command goes through `around(command, input, send)`, and which retries nothing itself. */
    watched(around, address = rig.server) {
      const client = s3ClientAt(address, { maxAttempts: 1 });
      const middleware = (next, context) => (args) =>
        around(context.commandName.replace('Command', ''), args.input, () => next(args));
      client.middlewareStack.add(middleware, { step: 'initialize' });
      onTestFinished(() => client.destroy());
      return client;
    },
  };
  beforeAll(async () => void (rig.server = await startS3(buckets)));
  afterAll(() => rig.server?.stop());
  return rig;
}

function folderIn(own) {
  const Prefix = `${randomUUID().slice(0, 8)}/`;
  const address = (key = '') => `s3://${Bucket}/${Prefix}${key}`;
  const get = (key) => own.send(new GetObjectCommand({ Bucket, Key: Prefix + key }));
  return {
    address,
    get,
    at: (key, client = own, options?) => s3(client, address(key), options),
    put: (key, Body, more?) =>
      own.send(new PutObjectCommand({ Bucket, Key: Prefix + key, Body, ...more })),
    text: async (key) => (await get(key)).Body.transformToString(),
    async keys() {
      const keys = [];
      for await (const page of paginateListObjectsV2({ client: own }, { Bucket, Prefix }))
        keys.push(...(page.Contents ?? []).map(({ Key }) => Key.slice(Prefix.length)));
      return keys.sort();
    },
    async uploads() {
      const { Uploads = [] } = await own.send(new ListMultipartUploadsCommand({ Bucket, Prefix }));
      return Uploads.map(({ Key, UploadId }) => ({ Bucket, Key, UploadId }));
    },
  };
}

/** What a client throws when its connection breaks. */
export const reset = () => Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
