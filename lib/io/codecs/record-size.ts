import { option, optionName } from '../../base/description.js';
import { digits, whole } from '../../base/options.js';

export const MEGABYTE = 1024 * 1024;

export const recordSizeOption = option(
  whole(1, 256 * MEGABYTE),
  'A larger record fails the run, and cannot be skipped.',
  { default: 16 * MEGABYTE, yaml: 'max_record_bytes' },
);

export const tooLarge = (settings: { readonly maxRecordBytes: number }, suspect: string): string =>
  `this record is over ${digits(settings.maxRecordBytes)} bytes. ` +
  `Look for ${suspect}, or raise ${optionName(settings, 'maxRecordBytes')}.`;
