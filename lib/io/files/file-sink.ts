import { type MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../../base/errors.js';
import { checkArgument, either, having } from '../../base/options.js';
import { handlerRules } from '../../strategies/handlers/options.js';
import type { FileEncoder } from '../codecs/codec.js';
import {
  appendOptions,
  rollingOptions,
  rolls,
  type FileSinkOptions,
} from '../codecs/sink-options.js';
import { connectorSink, recordsOf, type RecordOf } from '../connector/sink.js';
import { FileError } from '../locations/file-error.js';
import { locationRule, type FileLocation } from '../locations/location.js';
import { isPath, PathLocation, pathRule } from '../locations/path.js';
import { StreamLocation, type OutputStream } from '../locations/stream.js';
import type { DeclaredTypes } from '../values/value-type.js';
import { Appender } from './appender.js';
import { Drafts, type DraftOptions } from './drafts.js';
import { Growing } from './growing.js';
import { Series } from './series.js';

/** A path, a `file:` URL, a location, or a writable stream, which stays open and stays yours. */
export type FileTarget = string | URL | FileLocation | OutputStream;

export const fileSinkRules = { ...handlerRules, ...appendOptions, ...rollingOptions };

/** One subscription's way to write. */
interface FileWriter<T> {
  write(records: readonly T[]): Promise<void>;
  close(isComplete: boolean, hasRunFailed: boolean): Promise<void>;
  readonly whenDurable?: () => Promise<void>;
  readonly flush?: () => void;
  readonly setsPace?: () => boolean;
}

const streamRule = having('a writable Node stream', 'write', 'on');

/**
 * A sink that makes one write of each batch. Where the format and the location allow it, a file that does
 * not roll grows with each. Otherwise it is drafted, and its records are acknowledged once it is published.
 * With `handOver` they are finished at once, and the caller holds back their acknowledgement.
 */
export function fileSink<Batch>(
  kind: string,
  target: FileTarget,
  options: FileSinkOptions<Batch> &
    Pick<DraftOptions, 'outgrowsFile' | 'isMergeable'> & { readonly isBehindAcks?: boolean },
  newEncoder: (declared: DeclaredTypes, isPart?: boolean) => FileEncoder<RecordOf<Batch>>,
  handOver?: (whenDurable: () => Promise<void>) => void,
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
  const encoder = newEncoder(() => undefined);
  const canResume = !encoder.finish || encoder.resume !== undefined;
  if (options.append && !canResume) {
    throw new OptionError(`${kind}: append needs resume in an encoder that has finish.`);
  }
  const canGrow = location.open !== undefined && !encoder.finish;
  if (canGrow && options.append && rolls(options)) {
    throw new OptionError(`${kind}: a sink that rolls always adds new files. Leave out append.`);
  }
  const isMergeable = options.isMergeable ?? !encoder.finish;
  const way =
    canGrow && !rolls(options)
      ? new Appender(location, encoder)
      : new Drafts(options.name ?? kind, location, { ...options, isMergeable }, canResume);

  return connectorSink<Batch>(kind, options, (context) => {
    stream?.listen();
    const { hasFailed, declared } = context;
    const isBehindAcks = (): boolean => options.isBehindAcks ?? context.isBehindAcks();
    const own = { ...context, isBehindAcks };
    const writer: FileWriter<RecordOf<Batch>> =
      way instanceof Drafts
        ? new Series(way, (isPart) => newEncoder(declared, isPart), own, handOver !== undefined)
        : new Growing(way, location, options.append, own);
    if (writer.whenDurable) handOver?.(writer.whenDurable);
    return {
      write(batch) {
        const records = recordsOf(batch);
        return records.length > 0 ? writer.write(records) : undefined;
      },
      isSerial: true,
      isOutage: (error) => error instanceof FileError,
      whenDurable: handOver ? undefined : writer.whenDurable,
      flush: writer.flush,
      setsPace: writer.setsPace,
      close: (isComplete) =>
        writer.close(isComplete, hasFailed()).finally(() => stream?.stopListening()),
    };
  });
}
