// The options that the formats share.
import { option, type OptionsOf } from '../../base/description.js';
import { callable, either, flag, milliseconds, oneOf } from '../../base/options.js';
import { onErrorRule, type OnError } from '../../kernel/flow/on-error.js';
import { handlerRules, type HandlerOptions } from '../../strategies/handlers/options.js';
import { streamSourceOptions } from '../connector/options.js';
import type { RecordOf } from '../connector/sink.js';
import type { BadRow } from './codec.js';

export const fileSourceOptions = {
  ...streamSourceOptions,
  flushMs: option(either(milliseconds(), oneOf(null)), streamSourceOptions.flushMs.means, {
    defaultInWords: '1,000, but off for a path',
  }),
  onProgress: option(callable, 'Told how much of a file is read, from 0 to 1, if that is known.'),
  onError: option(onErrorRule, "What becomes of a bad row. `'skip'` logs each as a warning.", {
    default: 'fail',
  }),
};

/** What a reader of a file or stream takes. */
export interface FileSourceOptions extends OptionsOf<typeof fileSourceOptions> {
  readonly onProgress?: (fraction: number) => void;
  readonly onError?: OnError<BadRow>;
}

export const appendOptions = {
  append: option(flag, 'Adds to what the file holds, instead of replacing it.', {
    default: false,
    yaml: 'append',
  }),
};

export const fileSinkOptions = { ...handlerRules, ...appendOptions };

/** What a sink for a file or stream takes. It runs one write at a time. */
export interface FileSinkOptions<Batch>
  extends HandlerOptions<Batch, RecordOf<Batch>>, OptionsOf<typeof appendOptions> {}
