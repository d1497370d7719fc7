import { option, type OptionsOf } from '../../../base/description.js';
import { flag, isObject, matching, whole, type Rule } from '../../../base/options.js';
import { onErrorRule, type OnError } from '../../../kernel/flow/on-error.js';
import type { StageOptions } from '../../../kernel/flow/stage.js';
import type { RecordOf } from '../../connector/sink.js';
import type { RollingOptions } from '../sink-options.js';
import { TYPE_PATTERN, typeNamed } from './types.js';

type Scalar =
  | 'string'
  | 'boolean'
  | `${'int' | 'uint'}${8 | 16 | 32 | 64}`
  | 'float'
  | 'double'
  | `decimal(${number},${number})`
  | 'date'
  | `${'time' | 'timestamp' | 'local_timestamp'}${'' | '_ms' | '_us' | '_ns'}`
  | 'uuid'
  | 'bytes'
  | 'json';

/** What a column holds. Any column may also hold `null`. */
export type ParquetType = Scalar | `list<${Scalar | `list<${string}>`}>`;

export const typeRule = {
  ...matching(
    TYPE_PATTERN,
    "a type such as 'string', 'int64', 'double', 'decimal(10,2)', 'date', 'timestamp_us' or 'list<int32>'",
  ),
  accepts: (name) => typeof name === 'string' && typeNamed(name) !== undefined,
} as Rule<ParquetType>;

export const typesRule: Rule<Readonly<Record<string, ParquetType>>> = {
  takes: `an object that gives each column a type: ${typeRule.takes}`,
  accepts: (types) =>
    isObject(types) &&
    Object.keys(types).length > 0 &&
    Object.values(types).every(typeRule.accepts),
};

export const toParquetOptions = {
  columns: option(typesRule, "Each column's type, such as `{ id: 'int64', item: 'string' }`.", {
    defaultInWords: "the records' fields",
  }),
  rowGroupSize: option(whole(1), 'Rows in a row group. A group also ends at about 8 MB.', {
    default: 10_000,
  }),
  append: option(
    flag,
    'Keeps the existing rows, by rewriting the file. With `false` the file is replaced, even if the source acknowledges.',
    {
      yaml: 'append',
    },
  ),
  onError: option(
    onErrorRule,
    'What to do with a record that has an unknown field, or a value of the wrong type.',
    {
      default: 'fail',
    },
  ),
};

export interface ToParquetOptions<Batch>
  extends StageOptions, OptionsOf<typeof toParquetOptions>, RollingOptions<RecordOf<Batch>> {
  readonly columns?: Readonly<Record<string, ParquetType>>;
  readonly onError?: OnError<RecordOf<Batch>>;
}
