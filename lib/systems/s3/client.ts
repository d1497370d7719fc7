import type { S3Client } from '@aws-sdk/client-s3';
import { loadSdk } from './calls.js';
import type { S3Server } from './options.js';

/** The client of a job's connection. It connects on demand, and the caller destroys it. */
export async function clientFor(server: S3Server): Promise<S3Client> {
  const { S3Client } = await loadSdk();
  const { endpoint, region = endpoint && 'us-east-1', path_style = Boolean(endpoint) } = server;
  const { access_key_id: accessKeyId, secret_access_key: secretAccessKey } = server;
  return new S3Client({
    endpoint,
    region,
    forcePathStyle: path_style,
    followRegionRedirects: true,
    ...(accessKeyId &&
      secretAccessKey && {
        credentials: { accessKeyId, secretAccessKey, sessionToken: server.session_token },
      }),
  });
}
