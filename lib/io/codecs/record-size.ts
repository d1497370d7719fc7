import { whole } from '../../base/options.js';

export const MEGABYTE = 1024 * 1024;

export const MAX_RECORD_BYTES = 16 * MEGABYTE;

export const recordBytesRule = whole(1, 256 * MEGABYTE);

export const tooLarge = (maxRecordBytes: number, suspect: string): string =>
  `this record is over ${maxRecordBytes.toLocaleString('en')} bytes. ` +
  `Look for ${suspect}, or raise maxRecordBytes.`;
