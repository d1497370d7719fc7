import { identity, map, pipe } from 'rxjs';
import { rateLimit } from '../../../../../operators/rate-limit.js';
import { toParquet, type ToParquetOptions } from '../../../../../sinks/parquet.js';
import { readParquet } from '../../../../../sources/parquet.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { SourcePlan, WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { withoutMessageId } from '../shared/message-ids.js';
import { writeAs } from '../shared/write-as.js';
import { checkWritable, claimFile } from './claim.js';
import { planReader, type FileOptions } from './reader.js';

interface ReadOptions extends FileOptions {
  readonly columns?: readonly string[];
  readonly binary_as_text: boolean;
  readonly max_row_group_bytes: number;
}

interface WriteOptions {
  readonly file: string;
  readonly columns?: ToParquetOptions<never>['columns'] | 'auto';
  readonly append: boolean;
  readonly flush_ms: number;
}

export function planRead(options: ReadOptions, context: BlockContext): Promise<SourcePlan> {
  const { columns, binary_as_text: binaryAsText, max_row_group_bytes: maxRowGroupBytes } = options;
  return planReader(options, context, (path, { name, batchSize, onProgress }) =>
    readParquet(path, {
      name,
      batchSize,
      onProgress,
      columns,
      binaryAsText,
      maxRowGroupBytes,
    }).pipe(map((records) => records.map(withPlainIntegers))),
  );
}

/** As in JSON, only an integer that a number would round stays a bigint. */
function withPlainIntegers(record: JobRecord): JobRecord {
  for (const key in record) {
    const value = record[key];
    if (typeof value === 'bigint') {
      if (Number.isSafeInteger(Number(value))) record[key] = Number(value);
    } else if (isNested(value)) withPlainIntegers(value as JobRecord);
  }
  return record;
}

const isNested = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !ArrayBuffer.isView(value);

export async function planWrite(options: WriteOptions, context: BlockContext): Promise<WriterPlan> {
  const { columns } = options;
  const path = await claimFile(options.file, 'replace', context);
  const append = options.append || context.purpose === 'dead-letter';
  const layout: ToParquetOptions<JobRecord[]> = {
    columns: columns === 'auto' ? undefined : (columns ?? { data: 'json' }),
    append,
    rollMs: append ? options.flush_ms : undefined,
  };
  const rowOf = columns
    ? withoutMessageId
    : (record: JobRecord) => ({ data: withoutMessageId(record) });
  return {
    isSingle: true,
    overwrites: !append && 'Set append: true.',
    acknowledgesLate: true,
    open: () => checkWritable(path),
    write: (settings) =>
      pipe(
        settings.rateLimit ? rateLimit(settings.rateLimit) : identity,
        writeAs(
          settings,
          (records) => records.map(rowOf),
          ({ name, onError }) => toParquet(path, { ...layout, name, onError }),
        ),
      ),
  };
}
