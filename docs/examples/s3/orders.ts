// Turns the CSV files of a bucket into Parquet with a folder for each day, and each order once.
// Usage: S3_ENDPOINT=… S3_KEY=… S3_SECRET=… tsx orders.ts STORE_FILE
import { S3Client } from '@aws-sdk/client-s3';
import { run } from 'rx-sluice';
import { readFiles, toParquet } from 'rx-sluice/files';
import { s3 } from 'rx-sluice/s3';
import { checkpointTable, openSqlite, sqlState } from 'rx-sluice/sql';

const { S3_ENDPOINT = 'http://127.0.0.1:8333', S3_KEY = '', S3_SECRET = '' } = process.env;
const db = openSqlite(process.argv[2] ?? 'orders.db');

const client = new S3Client({
  endpoint: S3_ENDPOINT,
  region: 'us-east-1',
  forcePathStyle: true,
  credentials: { accessKeyId: S3_KEY, secretAccessKey: S3_SECRET },
});

const checkpoint = checkpointTable(db, 'orders');
await run(
  readFiles(s3(client, 's3://shop/incoming/*.csv'), { checkpoint }).pipe(
    toParquet(s3(client, 's3://shop/orders/part.parquet'), { partitionBy: 'day' }),
  ),
  { state: sqlState(db, 'orders') },
);

client.destroy();
await db.destroy();
