// The way in. The Parquet libraries are large, so they are loaded only when a file is read or written.
import type { SettingsOf } from '../../../base/description.js';
import { cannotWrite } from '../../locations/file-error.js';
import type { CodecInput, FileEncoder } from '../codec.js';
import type { ParquetRecord, toParquetOptions } from './options.js';
import type { RowGroupWriter } from './row-group-writer.js';
import type { ParquetSettings } from './row-groups.js';
import { inferColumns, rowsOf, type ColumnTypes } from './types.js';

export async function* decodeParquet(
  input: CodecInput,
  settings: ParquetSettings,
): AsyncGenerator<ParquetRecord[]> {
  yield* (await import('./row-groups.js')).recordsOf(input, settings);
}

/** Gives what makes an encoder for each file of the sink called `sink`. All have the same columns. */
export function parquetEncoders(
  sink: string,
  settings: SettingsOf<typeof toParquetOptions>,
): () => FileEncoder {
  let columns: ColumnTypes | undefined = settings.columns && Object.entries(settings.columns);
  return () => {
    let writer: RowGroupWriter | undefined;
    async function add(rows: readonly unknown[][], types: ColumnTypes): Promise<Uint8Array> {
      try {
        writer ??= new (await import('./row-group-writer.js')).RowGroupWriter(
          types,
          settings.rowGroupSize,
        );
        return await writer.add(rows);
      } catch (error) {
        // The rows fit their columns, so no record is at fault.
        throw cannotWrite(sink, error);
      }
    }
    return {
      encode(records) {
        const types = columns ?? inferColumns(records, sink);
        const rows = rowsOf(records, types, sink);
        if (records.length > 0) columns = types;
        return add(rows, types);
      },
      finish: () => writer?.finish() ?? '',
      async *resume(old) {
        const { keptRowsOf } = await import('./kept-rows.js');
        for await (const rows of keptRowsOf(old, (own) => (columns ??= own))) {
          yield add(rows, columns as ColumnTypes);
        }
      },
    };
  };
}
