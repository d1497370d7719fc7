// S3 and stores like it: a location for every file reader and sink, and whole objects.
export { s3 } from '../systems/s3/location.js';

export type { S3Options } from '../systems/s3/options.js';
