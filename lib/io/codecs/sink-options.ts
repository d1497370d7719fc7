// The options that the file sinks share.
import { option, type OptionsOf } from '../../base/description.js';
import { flag } from '../../base/options.js';
import type { HandlerOptions } from '../../strategies/handlers/options.js';
import type { RecordOf } from '../connector/sink.js';

export const appendOptions = {
  append: option(flag, 'Adds to what the file holds, instead of replacing it.', {
    defaultInWords: 'on if the source acknowledges or keeps a checkpoint',
    yaml: 'append',
  }),
};

/** What a sink for a file or stream takes. It runs one write at a time. */
export interface FileSinkOptions<Batch>
  extends HandlerOptions<Batch, RecordOf<Batch>>, OptionsOf<typeof appendOptions> {}
