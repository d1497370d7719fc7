// S3 and stores like it: a location for every file reader and sink, and whole objects.
export { toObjects } from '../../sinks/objects.js';
export { readObjects } from '../../sources/objects.js';
export { s3 } from '../systems/s3/location.js';

export type {
  LargeObject,
  ObjectToWrite,
  ReadObjectsOptions,
  S3Object,
  ToObjectsOptions,
} from '../systems/s3/object-options.js';
export type { S3Options } from '../systems/s3/options.js';
