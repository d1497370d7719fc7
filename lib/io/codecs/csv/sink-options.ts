import { option, type OptionsOf } from '../../../base/description.js';
import { flag, oneOf } from '../../../base/options.js';
import { columnsRule } from '../columns.js';
import type { FileSinkOptions } from '../sink-options.js';
import { DELIMITERS, nullTextRule } from './options.js';

export const toCsvOptions = {
  columns: option(
    columnsRule,
    'The header. With `append`, the existing header sets the order, and must include these columns.',
    {
      defaultInWords: "the first record's fields",
      yaml: 'columns',
    },
  ),
  delimiter: option(
    oneOf(...DELIMITERS),
    'A comma, semicolon, tab or bar. When appending, it must match the file.',
    {
      default: ',',
      yaml: 'delimiter',
    },
  ),
  escapeFormulas: option(
    flag,
    'Puts an apostrophe before a cell or a name that a spreadsheet would run as a formula.',
    { default: true, yaml: 'escape_formulas' },
  ),
  nullText: option(
    nullTextRule,
    'The text for `null` and missing fields. A string with the same text is escaped with an apostrophe.',
    { defaultInWords: 'an empty cell', yaml: 'null_text' },
  ),
};

export interface ToCsvOptions<Batch>
  extends FileSinkOptions<Batch>, OptionsOf<typeof toCsvOptions> {}
