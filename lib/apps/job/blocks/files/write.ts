import { identity, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { rateLimit } from '../../../../../operators/rate-limit.js';
import { toCsv } from '../../../../../sinks/csv.js';
import { deadLetterFile } from '../../../../../sinks/dead-letter-file.js';
import { toJsonLines } from '../../../../../sinks/json-lines.js';
import { toStdout } from '../../../../../sinks/stdout.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { FileSinkOptions } from '../../../../io/codecs/sink-options.js';
import { parquetEncoders } from '../../../../io/codecs/parquet/codec.js';
import { toParquetOptions } from '../../../../io/codecs/parquet/sink-options.js';
import { fileSink } from '../../../../io/files/file-sink.js';
import type { RateLimit } from '../../../../strategies/rate/options.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { withoutMessageId } from '../shared/message-ids.js';
import { warnOfStrayOptions } from '../shared/stray-options.js';
import { writeAs } from '../shared/write-as.js';
import { checkWritable, claimFile } from './claim.js';
import { described, type Given } from './write-options.js';

type MakeSink = (options: FileSinkOptions<JobRecord[]>) => MonoTypeOperatorFunction<JobRecord[]>;

export function planStdout(options: Given<'writeStdout'>, context: BlockContext): WriterPlan {
  warnOfStrayOptions(options, {}, context);
  return { isSingle: true, write: writeInTurn(toStdout) };
}

export async function planJsonLines(
  options: Given<'writeJsonLines'>,
  context: BlockContext,
): Promise<WriterPlan> {
  const { path, append, plan } = await claimTarget(options, context);
  const write = writeInTurn((common) => toJsonLines(path, { ...common, append }));
  return { ...plan, write, deadLetters: () => deadLetterFile(path) };
}

export async function planCsv(
  options: Given<'writeCsv'>,
  context: BlockContext,
): Promise<WriterPlan> {
  const { path, append, plan } = await claimTarget(options, context);
  const settings = { ...fromYaml(described.writeCsv, options), append };
  return { ...plan, write: writeInTurn((common) => toCsv(path, { ...common, ...settings })) };
}

export async function planParquet(
  options: Given<'writeParquet'>,
  context: BlockContext,
): Promise<WriterPlan> {
  const { path, append, plan } = await claimTarget(
    { ...options, append: options.append ?? true },
    context,
    { isWrittenAnew: true },
  );
  const settings = {
    columns: options.columns === 'auto' ? undefined : options.columns,
    rowGroupSize: toParquetOptions.rowGroupSize.default,
    append,
    isMergeable: true,
    rollMs: append ? options.flush_ms : undefined,
    outgrowsFile: options.append === undefined && context.inputResumes,
    // In lockstep or on a scheduler the turns are acknowledged too, whatever the input.
    isBehindAcks: context.inputResumes ?? false,
  };
  let handOver: ((whenDurable: () => Promise<void>) => void) | undefined;
  const toFile: MakeSink = ({ name = 'parquet.write', onError }) => {
    const encoders = parquetEncoders(name, settings, { isForJob: true });
    return fileSink<JobRecord[]>(name, path, { ...settings, name, onError }, encoders, handOver);
  };
  return {
    ...plan,
    acknowledgesLate: true,
    finishEarly() {
      let whenDurable = () => Promise.resolve();
      handOver = (own) => (whenDurable = own);
      return () => whenDurable();
    },
    write: (common) =>
      pipe(
        common.rateLimit ? rateLimit(common.rateLimit as RateLimit<JobRecord[]>) : identity,
        writeInTurn(toFile)(common),
      ),
  };
}

/** A file that is written anew to add to it can have no second writer. */
async function claimTarget(
  options: { readonly file: string; readonly append?: boolean },
  context: BlockContext,
  { isWrittenAnew = false } = {},
): Promise<{ path: string; append: boolean; plan: Omit<WriterPlan, 'write'> }> {
  const append =
    (options.append ?? context.inputResumes ?? false) || context.purpose === 'dead-letter';
  const path = await claimFile(
    options.file,
    append && !isWrittenAnew ? 'append' : 'replace',
    context,
  );
  const overwrites = !append && 'Leave out append: false.';
  return { path, append, plan: { isSingle: true, overwrites, open: () => checkWritable(path) } };
}

/** For a sink that runs one write at a time, and so takes neither `concurrency` nor `key`. */
function writeInTurn(makeSink: MakeSink): WriterPlan['write'] {
  return (options) =>
    writeAs(
      options,
      (records) => records.map(withoutMessageId),
      ({ name, prefetch, timeoutMs, rateLimit, retry, onError }) =>
        makeSink({ name, prefetch, timeoutMs, rateLimit, retry, onError }),
    );
}
