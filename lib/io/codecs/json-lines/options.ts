import { option, type OptionsOf } from '../../../base/description.js';
import { flag } from '../../../base/options.js';
import { decodeOption, fileSourceOptions, textOptions } from '../options.js';

export const readJsonLinesOptions = {
  decode: decodeOption,
  splitArrays: option(flag, 'Emits each element of a one-line array as its own record.', {
    default: false,
  }),
  ...textOptions,
  ...fileSourceOptions,
};

export interface ReadJsonLinesOptions<T = unknown> extends OptionsOf<typeof readJsonLinesOptions> {
  readonly decode?: (value: unknown) => T | PromiseLike<T>;
}
