import { optionName } from '../../base/description.js';
import { digits } from '../../base/options.js';

export const MEGABYTE = 1024 * 1024;

export const tooLarge = (settings: { readonly maxRecordBytes: number }, suspect: string): string =>
  `this record is over ${digits(settings.maxRecordBytes)} bytes. ` +
  `Look for ${suspect}, or raise ${optionName(settings, 'maxRecordBytes')}.`;
