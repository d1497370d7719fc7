import type { S3Object } from 'rx-sluice/s3';
import sharp from 'sharp';

// The pool has a thread for each core already.
sharp.concurrency(1);

export default async function thumbnail({ key, body }: S3Object) {
  const small = await sharp(body).rotate().resize(200, 200, { fit: 'inside' }).webp().toBuffer();
  return { key: `${key}.webp`, body: small, contentType: 'image/webp' };
}
