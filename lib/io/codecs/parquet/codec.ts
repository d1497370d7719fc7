// The way in. The Parquet libraries are large, so they are loaded only when a file is read or written.
import type { SettingsOf } from '../../../base/description.js';
import { cannotWrite, FileError } from '../../locations/file-error.js';
import type { DeclaredTypes } from '../../values/value-type.js';
import { Outgrown, type CodecInput, type FileEncoder } from '../codec.js';
import type { ParquetRecord } from './options.js';
import type { toParquetOptions } from './sink-options.js';
import type { RowGroupWriter } from './row-group-writer.js';
import type { ParquetSettings } from './row-groups.js';
import { SinkColumns } from './sink-columns.js';
import type { Field } from './types.js';

export async function* decodeParquet(
  input: CodecInput,
  settings: ParquetSettings,
): AsyncGenerator<ParquetRecord[]> {
  yield* (await import('./row-groups.js')).recordsOf(input, settings);
}

/** Gives what makes an encoder for each file of the sink called `sink`. */
export function parquetEncoders(
  sink: string,
  settings: Pick<SettingsOf<typeof toParquetOptions>, 'columns' | 'rowGroupSize' | 'append'> & {
    readonly partitionBy?: unknown;
  },
  { isForJob = false } = {},
): (declared: DeclaredTypes, isPart?: boolean) => FileEncoder {
  const columns = new SinkColumns(sink, settings.columns, isForJob);
  const { rowGroupSize, append = false } = settings;
  return (declared, isPart = false) => {
    let writer: RowGroupWriter | undefined;
    /** A file that this sink finds, until it has had a record. */
    let found: { name: string; fields: readonly Field[] } | undefined;
    const open = async (): Promise<RowGroupWriter> =>
      (writer ??= new (await import('./row-group-writer.js')).RowGroupWriter(
        rowGroupSize,
        append || isPart,
      ));
    async function add(fields: readonly Field[], values: unknown[][]): Promise<Uint8Array> {
      try {
        return await (await open()).add(fields, values);
      } catch (error) {
        // The rows fit their columns, so no record is at fault.
        throw cannotWrite(sink, error);
      }
    }
    return {
      encode(records) {
        const fitted = columns.fit(records, declared, append || !writer?.hasGroups);
        if (found && records.length > 0) checkRelated(found, records as object[]);
        if (records.length > 0) found = undefined;
        columns.current = fitted.columns;
        if (writer?.takes(fitted.columns) === false) throw new Outgrown();
        const isHeldLong = settings.partitionBy !== undefined;
        return add(fitted.columns, isHeldLong ? fitted.values.map(detached) : fitted.values);
      },
      heldBytes: () => writer?.heldBytes ?? 0,
      flush: () => writer?.flush() ?? '',
      finish: () => writer?.finish() ?? '',
      async *resume(old) {
        const { keptRowsOf } = await import('./kept-rows.js');
        const isFound = columns.current.length === 0;
        const begun = await open();
        const groups = keptRowsOf(old, columns.isGiven && columns.current, (fields, notes) => {
          if (isFound) found = { name: old.name, fields };
          columns.adopt(fields, declared);
          begun.keep(fields, notes);
          return columns.current;
        });
        for await (const values of groups) yield add(columns.current, values);
      },
    };
  };
}

/** Records may bring new columns to a file, but those of another table do not belong in it. */
function checkRelated(file: { name: string; fields: readonly Field[] }, records: object[]): void {
  const names = file.fields.map(({ name }) => name);
  if (records.some((record) => names.some((name) => Object.hasOwn(record, name)))) return;
  const problem = `its columns are ${names.join(', ')}, and the records have none of them.`;
  throw new FileError(file.name, undefined, `${problem} Write to another file.`);
}

/** A slice keeps alive all that it was cut from, and a rare partition's rows each come from another chunk. */
const detached = (values: readonly unknown[]): unknown[] =>
  values.map((value) => {
    if (typeof value === 'string') return ` ${value}`.slice(1);
    return value instanceof Uint8Array ? new Uint8Array(value) : value;
  });
