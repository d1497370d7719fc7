// Makes a thumbnail of each new picture in the bucket `pictures`, and puts it in `thumbnails`.
// Usage: S3_ENDPOINT=… S3_KEY=… S3_SECRET=… tsx thumbnails.ts CHECKPOINT_FILE
import { S3Client } from '@aws-sdk/client-s3';
import { run, unbatch, workers } from 'rx-sluice';
import { readObjects, toObjects } from 'rx-sluice/s3';
import { tap } from 'rxjs';

const { S3_ENDPOINT = 'http://127.0.0.1:8333', S3_KEY = '', S3_SECRET = '' } = process.env;
const [checkpoint = 'thumbnails.checkpoint'] = process.argv.slice(2);

const client = new S3Client({
  endpoint: S3_ENDPOINT,
  region: 'us-east-1',
  forcePathStyle: true,
  credentials: { accessKeyId: S3_KEY, secretAccessKey: S3_SECRET },
});

let count = 0;
await run(
  readObjects(client, 's3://pictures/**/*.{jpg,png}', { checkpoint }).pipe(
    unbatch(),
    workers<typeof import('./thumbnail.js')>(import.meta.resolve('./thumbnail.js'), {
      onError: ({ value }) => console.log(`${value.address} is no picture.`),
    }),
    toObjects(client, 's3://thumbnails/'),
    tap(() => count++),
  ),
);
console.log(`Made ${count} thumbnails.`);
client.destroy();
