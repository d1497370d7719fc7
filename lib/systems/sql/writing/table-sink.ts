import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../../../base/errors.js';
import { outageRetry, retrying } from '../../../base/retry.js';
import type { RecordOf } from '../../../io/connector/sink.js';
import type { Target } from '../dialect.js';
import { onlyRenames } from '../kysely-internals.js';
import { SILENCE_MS, type ToSqlOptions } from '../options.js';
import { LONGEST_NAME, targetOf } from '../target.js';
import { BatchWriter } from './batch-writer.js';
import { changeReader } from './changes.js';
import { sqlSink } from './sink.js';
import { TypedTable } from './typed-table.js';

/** `toSql`, once its arguments are known to be of their types. */
export function tableSink<Batch>(
  table: Target,
  options: ToSqlOptions<Batch> & { readonly row?: (record: RecordOf<Batch>) => object },
): MonoTypeOperatorFunction<Batch> {
  const target = { ...table, silenceMs: options.timeoutMs ?? SILENCE_MS };
  const tombstoneTable = checkChanges(target, options);
  const changeOf = changeReader(target, options);
  const retry = outageRetry(options.retry, target.dialect.errors.isTransientOrLate);
  return sqlSink<Batch>('toSql', target, options, ({ declared, noteSent, outage }) => {
    const own: Target = {
      ...target,
      onSent: noteSent,
      // To fail would prevent nothing: an endless source gives the batch again after a restart.
      mayRepeat: () => outage().isEndless,
      retrying: (ask, signal) => retrying(ask, retry, signal, outage()),
    };
    const writer = new BatchWriter(own, new TypedTable(target, declared), tombstoneTable);
    const [prepare, apply] = [writer.prepare.bind(writer), writer.apply.bind(writer)];
    return { changeOf, open: writer.open, prepare, apply, tellsWhenSent: true };
  });
}

/** Checks how the options go together. Gives the name of the tombstone table, if one is needed. */
function checkChanges<Batch>(target: Target, options: ToSqlOptions<Batch>): string | undefined {
  const { upsertOn, operation, versionColumn } = options;
  const refuse = (why: string): never => {
    throw new OptionError(`toSql: ${why}.`);
  };
  if (operation && !upsertOn) refuse('operation needs upsertOn, to know the key of a row');
  if (versionColumn && !upsertOn) refuse('versionColumn needs upsertOn, to know the key of a row');
  if (versionColumn && upsertOn?.includes(versionColumn)) refuse('versionColumn is in upsertOn');
  if (operation && !onlyRenames(target.db)) {
    refuse("operation works with Kysely's own plugins only, since no other would see the deletes");
  }
  if (!operation || !versionColumn) {
    if (options.tombstoneTable) refuse('tombstoneTable needs operation and versionColumn');
    return undefined;
  }
  const { tombstoneTable: table = `${target.table}_tombstones` } = options;
  if (table === target.table) refuse('tombstoneTable is the table itself');
  if (Buffer.byteLength(targetOf(target, table).names.name) > LONGEST_NAME) {
    refuse(`the name ${table} is longer than ${LONGEST_NAME} bytes. Give a shorter tombstoneTable`);
  }
  return table;
}
