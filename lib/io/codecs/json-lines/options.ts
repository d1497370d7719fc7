import { option, type OptionsOf } from '../../../base/description.js';
import { callable, flag } from '../../../base/options.js';
import { fileSourceOptions, textOptions } from '../options.js';

export const readJsonLinesOptions = {
  decode: option(
    callable,
    'Checks a parsed value and gives the record, and may be async. If it fails, the line is a bad row.',
  ),
  splitArrays: option(
    flag,
    'A line that holds an array gives a record for each element, and not one.',
    {
      default: false,
    },
  ),
  ...textOptions,
  ...fileSourceOptions,
};

export interface ReadJsonLinesOptions<T = unknown> extends OptionsOf<typeof readJsonLinesOptions> {
  readonly decode?: (value: unknown) => T | PromiseLike<T>;
}
