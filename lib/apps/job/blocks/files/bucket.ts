import type { S3Client } from '@aws-sdk/client-s3';
import * as z from 'zod';
import type { FileLocation } from '../../../../io/locations/location.js';
import { addressRule } from '../../../../systems/s3/address.js';
import type { BlockContext } from '../../model/context.js';

export const connectionField = z
  .string()
  .optional()
  .describe('The name of an `s3` connection. `file` is then an address, as in `s3://bucket/key`.');

/** The location of a block's `file` if that is in a bucket. It connects only when it is used. */
export async function bucketOf(
  { connection: name, file }: { readonly connection?: string; readonly file: string },
  context: BlockContext,
): Promise<FileLocation | undefined> {
  if (name === undefined) {
    if (!file.startsWith('s3://')) return undefined;
    return context.refuse(['file'], 'This is in a bucket. Name an s3 connection in connection.');
  }
  const client = await clientOf(name, context);
  if (!addressRule.accepts(file)) {
    context.refuse(['file'], `With a connection, this takes ${addressRule.takes}.`);
  }
  const { s3 } = await import('../../../../systems/s3/location.js');
  return s3(client, file);
}

/** The job's blocks share one client for each connection. */
export async function clientOf(name: string, context: BlockContext): Promise<S3Client> {
  const server = context.connection(name, 's3');
  // With half of them the client would go by another identity, that of its environment.
  if (!server.access_key_id !== !server.secret_access_key) {
    const problem = `'${name}' needs both access_key_id and secret_access_key, or neither.`;
    context.refuse(['connection'], problem);
  }
  const { clientFor } = await import('../../../../systems/s3/client.js');
  return context.resource(
    `s3 ${name}`,
    () => clientFor(server),
    (one) => {
      one.destroy();
    },
  );
}
