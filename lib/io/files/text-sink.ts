import type { MonoTypeOperatorFunction } from 'rxjs';
import { flag, type Rules } from '../../base/options.js';
import { handlerRules, type HandlerOptions } from '../../strategies/handlers/options.js';
import { connectorSink, recordsOf, type RecordOf } from '../connector/sink.js';
import { FileError } from '../locations/file-error.js';
import type { Output, OutputStream } from '../locations/location.js';
import { FileOutput } from '../locations/path.js';
import { StreamOutput } from '../locations/stream.js';
import { mend, type Ending } from './mend.js';

/** What a sink for a text file takes. It runs one write at a time. */
export interface FileSinkOptions<Batch> extends HandlerOptions<Batch, RecordOf<Batch>> {
  /** Adds to what the file holds. By default the sink's first write replaces that. */
  readonly append?: boolean;
}

export const fileSinkRules: Rules<FileSinkOptions<never>> = { ...handlerRules, append: flag };

/** How records become text. */
interface TextFormat {
  /** Writes all of the records or none. It gets no records only if the whole input was empty. */
  readonly write: (output: Output, records: readonly unknown[]) => Promise<void>;
  /** A line feed, where one is missing, by default. */
  readonly ending?: Ending;
}

/** A sink that makes one write of each batch. Its subscriptions share the output, so none wipes it. */
export function textSink<Batch>(
  kind: string,
  place: string | OutputStream,
  options: FileSinkOptions<Batch>,
  { write, ending }: TextFormat,
): MonoTypeOperatorFunction<Batch> {
  const { name = kind, append } = options;
  const output =
    typeof place === 'string'
      ? new FileOutput(place, { append, mend: (path) => mend(path, ending) })
      : new StreamOutput(place, name, append);

  return connectorSink(kind, options, () => {
    if (output instanceof StreamOutput) output.listen();
    let writing: Promise<void> | undefined;
    let isEmpty = true;
    return {
      write(batch) {
        const records = recordsOf(batch);
        if (records.length === 0) return undefined;
        return (writing = write(output, records).then(() => void (isEmpty = false)));
      },
      isSerial: true,
      isOutage: (error) => error instanceof FileError,
      async close(isComplete) {
        try {
          // An empty input is a result too, and must not leave an earlier one in its place.
          if (isComplete && isEmpty) await write(output, []);
          // A write under way could open the file again. A stream may never finish one.
          else if (output instanceof FileOutput) await writing?.catch(() => undefined);
        } finally {
          await output.close();
        }
      },
    };
  });
}
