// What `readPostgresChanges` takes. Job files are checked against this, so it does not load pg.
import { option, type OptionsOf, type SettingsOf } from '../../../base/description.js';
import {
  callable,
  distinct,
  either,
  flag,
  matching,
  milliseconds,
  oneOf,
  required,
  text,
} from '../../../base/options.js';
import {
  decodingOptions,
  outageOption,
  streamSourceOptions,
  type Identified,
} from '../../../io/connector/options.js';
import type { OnError } from '../../../kernel/flow/on-error.js';
import type { IdOption } from '../../../strategies/stores/format.js';
import type { PostgresChange } from './change.js';

export const slotRule = matching(/^[a-z0-9_]{1,63}$/, '1 to 63 of a-z, 0-9 and _');

export const changeOptions = {
  slot: option(required(slotRule), 'The name of the replication slot and the publication.', {
    yaml: 'slot',
  }),
  tables: option(
    required(distinct(text, 'an array of 1 to 1,000 different table names', 1000)),
    'The tables, as `table` or `schema.table`, case-sensitive. The snapshot reads them in this order.',
    { yaml: 'tables' },
  ),
  snapshot: option(flag, 'Emits the existing rows of a new table before its changes.', {
    default: true,
    yaml: 'snapshot',
  }),
  follow: option(
    flag,
    'Waits for new changes. With `false`, ends after the changes committed before the start.',
    {
      default: true,
      yaml: 'follow',
    },
  ),
  wholeRows: option(flag, 'Fetches the unchanged large (TOAST) values that an update omits.', {
    default: false,
    yaml: 'whole_rows',
  }),
  onTruncate: option(
    either(oneOf('fail', 'skip'), callable),
    "What to do on `TRUNCATE`. In a program, it may be a function of the table's name.",
    { default: 'fail', yaml: 'on_truncate' },
  ),
  onPartitionChange: option(
    oneOf('fail', 'skip'),
    'What to do when a partition is detached, dropped, or attached with rows.',
    { default: 'fail', yaml: 'on_partition_change' },
  ),
  onAlter: option(
    oneOf('fail', 'skip'),
    'What to do when `ALTER TABLE` writes values, such as the default of a new column.',
    { default: 'fail', yaml: 'on_alter' },
  ),
  ...decodingOptions,
  ...streamSourceOptions,
  retry: outageOption,
  timeoutMs: option(
    milliseconds(100),
    'A connection that is silent this long is closed, by either side.',
    { default: 60_000, yaml: 'timeout_ms' },
  ),
};

/** What `readPostgresChanges` takes. `T` is what `decode` gives. */
export interface ReadPostgresChangesOptions<
  Row = Record<string, unknown>,
  T = PostgresChange<Row>,
> extends OptionsOf<typeof changeOptions> {
  readonly onTruncate?: 'fail' | 'skip' | ((table: string) => unknown);
  readonly decode?: (change: PostgresChange<Row>) => T | PromiseLike<T>;
  readonly id?: IdOption<NoInfer<T>>;
  readonly onError?: OnError<PostgresChange>;
}

/** Whatever the type of the records. */
export type AnyChangeOptions = Omit<
  ReadPostgresChangesOptions<Record<string, unknown>, unknown>,
  'id'
> &
  Identified<never>;

export type ChangeSettings = SettingsOf<typeof changeOptions, AnyChangeOptions>;
