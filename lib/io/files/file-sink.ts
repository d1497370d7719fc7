import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../../base/errors.js';
import { checkArgument, either, having } from '../../base/options.js';
import type { FileEncoder } from '../codecs/codec.js';
import type { FileSinkOptions } from '../codecs/options.js';
import { connectorSink, recordsOf, type RecordOf } from '../connector/sink.js';
import { FileError } from '../locations/file-error.js';
import { locationRule, type FileLocation } from '../locations/location.js';
import { isPath, PathLocation, pathRule } from '../locations/path.js';
import { StreamLocation, type OutputStream } from '../locations/stream.js';
import { Appender } from './appender.js';
import { Drafts } from './drafts.js';
import { Series, type Rolling } from './series.js';

/** A path, a `file:` URL, a location, or a writable stream, which stays open and stays yours. */
export type FileTarget = string | URL | FileLocation | OutputStream;

interface WritingOptions extends Rolling {
  readonly append?: boolean;
  readonly newFile?: boolean;
}

/** One subscription's way to write. */
interface FileWriter<T> {
  readonly write: (records: readonly T[]) => Promise<void>;
  readonly close: (isComplete: boolean) => Promise<void>;
  readonly whenDurable?: () => Promise<void>;
  readonly isBroken?: () => boolean;
}

type OpenWriter<T> = (hasFailed: () => boolean) => FileWriter<T>;

const streamRule = having('a writable Node stream', 'write', 'on');

/**
 * A sink that makes one write of each batch. Where both the format and the location allow it, the file
 * grows with each. Otherwise it is drafted, and its records are acknowledged once it is published.
 */
export function fileSink<Batch>(
  kind: string,
  target: FileTarget,
  options: FileSinkOptions<Batch> & WritingOptions,
  newEncoder: () => FileEncoder<RecordOf<Batch>>,
): MonoTypeOperatorFunction<Batch> {
  checkArgument(
    kind,
    'target',
    target,
    either(pathRule, streamRule, locationRule('open', 'draft')),
  );
  const stream = streamRule.accepts(target)
    ? new StreamLocation(target as OutputStream, options.name ?? kind)
    : undefined;
  const location =
    stream ?? (isPath(target) ? new PathLocation(target).absolute() : (target as FileLocation));
  const encoder = newEncoder();
  const openWriter =
    location.open && !encoder.finish
      ? growing(location, encoder, options)
      : drafting(draftsFor(kind, location, encoder, options), newEncoder, options);

  return connectorSink(kind, options, ({ hasFailed }) => {
    stream?.listen();
    const { write, close, whenDurable, isBroken } = openWriter(hasFailed);
    return {
      write(batch) {
        const records = recordsOf(batch);
        return records.length > 0 ? write(records) : undefined;
      },
      isSerial: true,
      isOutage: (error) => error instanceof FileError || isBroken?.() === true,
      whenDurable,
      close: (isComplete) => close(isComplete).finally(() => stream?.stopListening()),
    };
  });
}

/** The subscriptions share the file, so none wipes it. */
function growing<T>(
  location: FileLocation,
  encoder: FileEncoder<T>,
  { append }: WritingOptions,
): OpenWriter<T> {
  const appender = new Appender(location, encoder, append);
  return () => {
    let isEmpty = true;
    return {
      write: (records) => appender.write(records).then(() => void (isEmpty = false)),
      async close(isComplete) {
        try {
          // An empty input is a result too, and must not leave an earlier one in its place.
          if (isComplete && isEmpty) await appender.write([]);
        } finally {
          // This waits for a write that is under way, and a stream may never finish one.
          if (!(location instanceof StreamLocation)) await appender.close();
        }
      },
    };
  };
}

function drafting<T>(
  drafts: Drafts,
  newEncoder: () => FileEncoder<T>,
  rolling: Rolling,
): OpenWriter<T> {
  return (hasFailed) => {
    const series = new Series(drafts, newEncoder, rolling);
    return {
      write: (records) => series.add(records),
      whenDurable: () => series.whenDurable(),
      isBroken: () => series.hasFailed,
      async close(isComplete) {
        if (isComplete) {
          await drafts.discarding;
          if (drafts.isVacant) await series.add([]);
          await series.finishFile();
        } else if (drafts.target instanceof StreamLocation || series.hasFailed) {
          // A stream may be stuck, and an abort must not wait for it.
          series.abandon();
        } else if (drafts.placing === 'replace' && hasFailed()) {
          // Part of a result must not take the place of a whole one.
          await (drafts.discarding = series.discardFile());
        } else await series.finishFile();
      },
    };
  };
}

function draftsFor(
  kind: string,
  target: FileLocation,
  encoder: FileEncoder<never>,
  options: WritingOptions,
): Drafts {
  const { append, newFile, rollRows, rollMs } = options;
  const refuse = (problem: string): never => {
    throw new OptionError(`${kind}: ${problem}.`);
  };
  const makesSeveral = newFile === true || rollRows !== undefined;
  if (append) {
    if (makesSeveral) refuse('append needs one file, so neither newFile nor rollRows');
    if (encoder.finish && !encoder.resume)
      refuse('append needs resume in an encoder that has finish');
    if (target.read && target.size && target.draft) return new Drafts(target, 'append');
    refuse('append needs a path, or a location with read, size and draft');
  }
  if (!makesSeveral && rollMs === undefined) return new Drafts(target, 'replace');
  if (!target.beside) refuse('newFile, rollRows and rollMs need a path, or a location with beside');
  return new Drafts(target, 'beside');
}
