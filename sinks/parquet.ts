import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import {
  checkOptions,
  flag,
  group,
  milliseconds,
  oneOf,
  whole,
  type Rules,
} from '../lib/base/options.js';
import {
  FilePlaces,
  samePlace,
  StreamPlace,
  type Places,
} from '../lib/io/codecs/parquet/places.js';
import {
  inferColumns,
  rowsOf,
  STORED_AS,
  type Columns,
  type ParquetType,
} from '../lib/io/codecs/parquet/types.js';
import { connectorSink, recordsOf, type RecordOf } from '../lib/io/connector/sink.js';
import { Series, type SeriesSettings } from '../lib/io/files/series.js';
import { FileError } from '../lib/io/locations/file-error.js';
import { placeOf, type FileTarget } from '../lib/io/locations/location.js';
import { onErrorRule, type OnError } from '../lib/kernel/flow/on-error.js';
import { stageRules, type StageOptions } from '../lib/kernel/flow/stage.js';

export interface ToParquetOptions<Batch> extends StageOptions {
  /** Each column's type, by its name. By default they are taken from the first batch. */
  readonly columns?: Readonly<Record<string, ParquetType>>;
  /** Rows in a row group. 10,000 by default. */
  readonly rowGroupSize?: number;
  /** Finishes a file with the batch that brings it to this many rows, and goes on in a new one. */
  readonly rollRows?: number;
  /** Finishes a file at this age. An endless source needs it, to be acknowledged while it runs. */
  readonly rollMs?: number;
  /** Leaves the path alone and writes a new file beside it, as rolling does. */
  readonly newFile?: boolean;
  /** Adds to the rows at the path, by writing the file anew. `rollMs` then says how often. */
  readonly append?: boolean;
  /** What becomes of a record that does not fit the columns. `'fail'` by default. */
  readonly onError?: OnError<RecordOf<Batch>>;
}

const typeRule = oneOf(...Object.keys(STORED_AS));

const rules: Rules<ToParquetOptions<never>> = {
  ...stageRules,
  columns: {
    takes: `an object that gives each column a type: ${typeRule.takes}`,
    accepts: (columns) => {
      const types = group({}).accepts(columns) ? Object.values(columns as object) : [];
      return types.length > 0 && types.every(typeRule.accepts);
    },
  },
  rowGroupSize: whole(1),
  rollRows: whole(1, Number.MAX_SAFE_INTEGER),
  rollMs: milliseconds(),
  newFile: flag,
  append: flag,
  onError: onErrorRule,
};

/**
 * Writes records as Parquet, to a file, a series of files or a stream. It passes a batch on at once,
 * but acknowledges it only when its file is finished, since until then none of it can be read.
 *
 * It holds one row group.
 */
export function toParquet<Batch>(
  target: FileTarget,
  options: ToParquetOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  const place = placeOf('toParquet', target);
  checkOptions('toParquet', options, rules);
  const { name = 'toParquet', newFile = false, rollRows, rollMs } = options;
  const isSeries = newFile || rollRows !== undefined || rollMs !== undefined;
  if (isSeries && typeof place !== 'string') {
    throw new OptionError('toParquet: newFile, rollRows and rollMs need a path, but got a stream.');
  }
  if (options.append && (newFile || rollRows !== undefined || typeof place !== 'string')) {
    throw new OptionError('toParquet: append needs a path, and neither newFile nor rollRows.');
  }
  let places: Places;
  let keptRows: SeriesSettings['keptRows'];
  if (typeof place !== 'string') places = new StreamPlace(place, name);
  else if (!options.append) places = new FilePlaces(place, !isSeries);
  else {
    places = samePlace(place);
    keptRows = async () =>
      (await import('../lib/io/codecs/parquet/kept-rows.js')).keptRowsOf(place);
  }
  let columns: Columns | undefined = options.columns && Object.entries(options.columns);
  const replaces = !isSeries && !options.append;
  /** A new subscription waits for this, to find the path free again. */
  let discarding: Promise<void> | undefined;

  return connectorSink<Batch>('toParquet', options, ({ hasFailed }) => {
    const stream = places instanceof StreamPlace ? places.output : undefined;
    const series = new Series(places, { ...options, keptRows });
    stream?.listen();
    return {
      async write(batch) {
        const records = recordsOf(batch);
        if (records.length === 0) return;
        await discarding;
        if (keptRows) columns ??= (await keptRows())?.columns;
        const types = columns ?? inferColumns(records, name);
        const rows = rowsOf(records, types, name);
        await series.add(rows, (columns = types));
      },
      isSerial: true,
      isOutage: (error) => series.hasFailed || error instanceof FileError,
      whenDurable: () => series.whenDurable(),
      async close(isComplete) {
        try {
          if (isComplete) await discarding;
          if (isComplete && places.isVacant) await series.add([], columns ?? []);
          // A stream may be stuck, and an abort must not wait for it.
          if (!isComplete && (stream || series.hasFailed)) series.abandon();
          // Part of a result must not take the place of a whole one.
          else if (!isComplete && replaces && hasFailed())
            await (discarding = series.discardFile());
          else await series.finishFile();
        } finally {
          await stream?.close();
        }
      },
    };
  });
}
