// What the SQL functions take. Job files are checked against this, so it does not load Kysely.
import type { CompiledQuery, Kysely, OperationNodeSource } from 'kysely';
import { option, type OptionsOf } from '../../base/description.js';
import {
  callable,
  either,
  flag,
  group,
  milliseconds,
  oneOf,
  required,
  text,
  whole,
  type Rule,
} from '../../base/options.js';
import { outageOption, streamSourceOptions, type Identified } from '../../io/connector/options.js';
import { checkpointStoreRule } from '../../io/connector/checkpoint.js';
import type { RecordOf, SinkOptions } from '../../io/connector/sink.js';
import type { ExpiringStateOptions } from '../../strategies/stores/store.js';

/** A Kysely instance or transaction, whatever its tables. */
export type KyselyInstance = Pick<Kysely<never>, 'isTransaction' | 'destroy'>;

/** A Kysely select, or a raw `sql<Row>` template that holds one. */
export interface SqlQuery<Row> extends OperationNodeSource {
  compile(db: never): CompiledQuery<Row>;
}

/** What a change event does to its row. `create` and `update` both upsert. */
export type SqlOperation = 'create' | 'update' | 'delete';

export type { CheckpointStore } from '../../io/connector/checkpoint.js';

export const CHECKPOINT_TABLE = 'rx_sluice_checkpoints';

/** The default `timeoutMs`. It is long, for where the server cannot be asked whether it is at work. */
export const SILENCE_MS = 600_000;

const wait = either(milliseconds(), oneOf(null));

export const checkpointNameRule: Rule<string> = {
  ...text,
  takes: 'a name of 1 to 255 bytes',
  accepts: (value) => text.accepts(value) && Buffer.byteLength(value as string) <= 255,
};

export const incrementalOptions = {
  column: option(required(text), 'A selected column whose values increase. Index it.', {
    yaml: 'column',
  }),
  checkpoint: option(
    either(checkpointNameRule, checkpointStoreRule),
    "A name in the same database's `checkpointTable`, or a store. Without it, nothing is saved.",
  ),
  follow: option(flag, 'Keeps polling for new rows until stopped.', {
    default: false,
    yaml: 'follow',
  }),
  pollMs: option(milliseconds(), 'The time between polls.', { default: 1000, yaml: 'poll_ms' }),
  waitMs: option(
    either(milliseconds(0), oneOf(null)),
    'Without `follow`, the longest wait for an open transaction; `null` is off.',
    { default: 10_000, yaml: 'wait_ms' },
  ),
  lagMs: option(
    milliseconds(0),
    'An extra delay, for open transactions that the server does not reveal.',
    {
      default: 0,
      yaml: 'lag_ms',
    },
  ),
};

export interface IncrementalOptions<Row> extends OptionsOf<typeof incrementalOptions> {
  readonly column: keyof Row & string;
}

export const readOptions = {
  ...streamSourceOptions,
  flushMs: option(wait, streamSourceOptions.flushMs.means, {
    defaultInWords: '1,000 when following, else off',
    yaml: 'flush_ms',
  }),
  fetchSize: option(whole(1), 'The most rows taken from the database at once.', {
    default: 10_000,
    yaml: 'fetch_size',
  }),
  incremental: option(group(incrementalOptions), 'Reads only what is new since the last run.'),
  retry: outageOption,
  timeoutMs: option(
    wait,
    'Times out a query after this long with no sign of progress. `null` is off.',
    {
      default: SILENCE_MS,
    },
  ),
  closeTimeoutMs: option(milliseconds(), 'How long the cleanup of a connection may take.', {
    default: 2000,
  }),
  maxHoldMs: option(
    wait,
    'How long a paused read may hold the last free connection of the pool. `null` is off.',
    {
      default: 20_000,
    },
  ),
};

export interface ReadSqlOptions<Row>
  extends Omit<OptionsOf<typeof readOptions>, 'id'>, Identified<Row> {
  readonly incremental?: IncrementalOptions<Row>;
}

const columnsRule: Rule<readonly string[]> = {
  takes: 'an array of one or more column names',
  accepts: (value) => Array.isArray(value) && value.length > 0 && value.every(text.accepts),
};

/** What all that writes takes. */
export const attemptOptions = {
  retry: outageOption,
  timeoutMs: option(milliseconds(), 'Times out a write after this long with no sign of progress.', {
    default: SILENCE_MS,
  }),
};

export const writeOptions = {
  upsertOn: option(
    columnsRule,
    'The columns of a primary key or unique index. A record with an existing key updates that row.',
  ),
  row: option(
    callable,
    'Maps a record to its row. Later stages and dead letters still get the record.',
    { defaultInWords: 'the record' },
  ),
  operation: option(
    callable,
    "Returns `'create'`, `'update'` or `'delete'` for a change event. Needs `upsertOn`.",
  ),
  versionColumn: option(
    text,
    'A column that increases with each change. A record older than its row is ignored.',
    { yaml: 'version_column' },
  ),
  tombstoneTable: option(
    text,
    'The table that records deletes, with `operation` and `versionColumn`.',
    {
      defaultInWords: '`<table>_tombstones`',
    },
  ),
  ...attemptOptions,
};

export interface ToSqlOptions<Batch, Column extends string = string>
  extends SinkOptions<Batch>, Omit<OptionsOf<typeof writeOptions>, 'row'> {
  readonly upsertOn?: readonly Column[];
  readonly operation?: (record: RecordOf<Batch>) => SqlOperation;
  readonly versionColumn?: Column;
}

export type DeadLetterTableOptions = OptionsOf<typeof attemptOptions>;

export const checkpointOptions = {
  table: option(text, 'The table, which is created if it is missing.', {
    default: CHECKPOINT_TABLE,
  }),
};

export type CheckpointTableOptions = OptionsOf<typeof checkpointOptions>;

export const stateOptions = {
  table: option(text, 'The table, which is created if it is missing.', {
    default: 'rx_sluice_state',
  }),
};

export interface SqlStateOptions extends ExpiringStateOptions, OptionsOf<typeof stateOptions> {}

export const openOptions = {
  busyTimeoutMs: option(milliseconds(0), "How long a query waits for another connection's lock.", {
    default: 5000,
  }),
};

export type OpenSqliteOptions = OptionsOf<typeof openOptions>;
