import { option, type OptionsOf } from '../../../base/description.js';
import { callable, flag } from '../../../base/options.js';
import { fileSourceOptions, textOptions } from '../options.js';

export const readJsonLinesOptions = {
  decode: option(
    callable,
    'Validates a parsed value and returns the record. May be async. If it throws, the line goes to `onError`.',
  ),
  splitArrays: option(flag, 'Emits each element of a one-line array as its own record.', {
    default: false,
  }),
  ...textOptions,
  ...fileSourceOptions,
};

export interface ReadJsonLinesOptions<T = unknown> extends OptionsOf<typeof readJsonLinesOptions> {
  readonly decode?: (value: unknown) => T | PromiseLike<T>;
}
