import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { freePort } from './ports.js';
import { HOST, startServer } from './server.js';

// No client, here or in a child process, may look for credentials anywhere else.
process.env.AWS_EC2_METADATA_DISABLED = 'true';

export const credentials = { accessKeyId: 'test', secretAccessKey: 'test-secret' };

/** A client of the server at this address, which may be a proxy's. */
export const s3ClientAt = ({ host, port }, more = {}) =>
  new S3Client({
    endpoint: `http://${host}:${port}`,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials,
    ...more,
  });

const OTHER_PORTS = ['master', 'volume', 'filer']
  .flatMap((part) => [`${part}.port`, `${part}.port.grpc`])
  .concat('s3.port.grpc');

/** SeaweedFS, with these buckets. Each takes disk space, so let tests share one by prefixes. */
export async function startS3(buckets = ['test']) {
  const ports = await Promise.all(OTHER_PORTS.map(() => freePort()));
  const server = await startServer('weed', {
    prepare(dir) {
      const keys = { accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey };
      const identity = { name: 'test', credentials: [keys], actions: ['Admin'] };
      writeFileSync(join(dir, 's3.json'), JSON.stringify({ identities: [identity] }));
      // By default each bucket gets seven volumes.
      writeFileSync(join(dir, 'master.toml'), '[master.volume_growth]\ncopy_1 = 1\n');
    },
    args(dir, port) {
      return [
        ...['server', `-ip=${HOST}`, `-ip.bind=${HOST}`, `-dir=${dir}`, '-master.telemetry=false'],
        ...OTHER_PORTS.map((name, at) => `-${name}=${ports[at]}`),
        ...['-s3', `-s3.ip.bind=${HOST}`, `-s3.port=${port}`, '-s3.port.iceberg=0'],
        ...['filer', 's3'].map((part) => `-${part}.localSocket=${join(dir, `${part}.sock`)}`),
        ...['-s3.config=s3.json', '-master.peers=none', '-master.volumeSizeLimitMB=1000'],
        ...['-volume.max=100', '-volume.minFreeSpace=100MiB'],
      ];
    },
    ready: /Start Seaweed S3 API Server/,
  });
  const client = s3ClientAt(server);
  for (const Bucket of buckets) {
    await untilItWorks(() => client.send(new CreateBucketCommand({ Bucket })));
    await untilItWorks(() =>
      client.send(new PutObjectCommand({ Bucket, Key: '.ready/a', Body: Buffer.alloc(4096) })),
    );
  }
  const stop = server.stop;
  return Object.assign(server, {
    client,
    endpoint: `http://${HOST}:${server.port}`,
    async stop() {
      client.destroy();
      await stop();
      // It makes a socket for each of its gRPC ports there, whatever it is told.
      for (const part of ['master', 'volume', 'filer', 's3'])
        for (const port of ports)
          rmSync(`/tmp/seaweedfs-${part}-grpc-${port}.sock`, { force: true });
    },
  });
}

/** It says that it has started before it listens, and some 15 s before it can store anything. */
async function untilItWorks(call) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (error.name === 'BucketAlreadyOwnedByYou') return undefined;
      if (attempt === 600) throw error;
      await setTimeout(200);
    }
  }
}
