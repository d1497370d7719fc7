import { identity, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { rateLimit } from '../../../../../operators/rate-limit.js';
import { deadLetterFile } from '../../../../../sinks/dead-letter-file.js';
import { toStdout } from '../../../../../sinks/stdout.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { FileEncoder } from '../../../../io/codecs/codec.js';
import { csvEncoder } from '../../../../io/codecs/csv/encode.js';
import { jsonLinesEncoder } from '../../../../io/codecs/json-lines/codec.js';
import { parquetEncoders } from '../../../../io/codecs/parquet/codec.js';
import { toParquetOptions } from '../../../../io/codecs/parquet/sink-options.js';
import { rolls, type FileSinkOptions } from '../../../../io/codecs/sink-options.js';
import { fileSink } from '../../../../io/files/file-sink.js';
import type { DeclaredTypes } from '../../../../io/values/value-type.js';
import type { RateLimit } from '../../../../strategies/rate/options.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { withoutMessageId } from '../shared/message-ids.js';
import { writeAs } from '../shared/write-as.js';
import { described, type Given } from './write-options.js';
import { claimTarget, type Target } from './write-target.js';

type MakeSink = (options: FileSinkOptions<JobRecord[]>) => MonoTypeOperatorFunction<JobRecord[]>;

type Encoders = (sink: string) => (declared: DeclaredTypes, isPart?: boolean) => FileEncoder;

export function planStdout(options: Given<'writeStdout'>, context: BlockContext): WriterPlan {
  // DataYoga lets unknown options pass here.
  for (const name of Object.keys(options)) {
    context.log.warn(`${context.label} has no option '${name}', and ignores it.`);
  }
  return { isSingle: true, write: writeInTurn(toStdout) };
}

export async function planJsonLines(
  options: Given<'writeJsonLines'>,
  context: BlockContext,
): Promise<WriterPlan> {
  const target = await claimTarget(options, context);
  const deadLetters = () => deadLetterFile(target.to);
  return { ...planText(target, context, () => () => jsonLinesEncoder), deadLetters };
}

export async function planCsv(
  options: Given<'writeCsv'>,
  context: BlockContext,
): Promise<WriterPlan> {
  return planText(await claimTarget(options, context), context, (name) => {
    const encoder = csvEncoder(name, fromYaml(described.writeCsv, options));
    return () => encoder;
  });
}

export async function planParquet(
  options: Given<'writeParquet'>,
  context: BlockContext,
): Promise<WriterPlan> {
  const target = await claimTarget(options, context, { isWrittenAnew: true });
  const { append, rollMs } = target.settings;
  const settings = {
    ...target.settings,
    columns: options.columns === 'auto' ? undefined : options.columns,
    rowGroupSize: toParquetOptions.rowGroupSize.default,
    isMergeable: true,
    rollMs: append ? options.flush_ms : rollMs,
    outgrowsFile: options.append === undefined && context.inputResumes,
  };
  return planDrafts({ ...target, settings }, context, (name) =>
    parquetEncoders(name, settings, { isForJob: true }),
  );
}

function planText(target: Target, context: BlockContext, encoders: Encoders): WriterPlan {
  const { to, settings, plan } = target;
  if (typeof to !== 'string' || rolls(settings)) return planDrafts(target, context, encoders);
  const write = writeInTurn(({ name = context.label, ...common }) =>
    fileSink<JobRecord[]>(name, to, { ...common, ...settings, name }, encoders(name)),
  );
  return { ...plan, write };
}

/** For files whose records are safe only once they are finished. */
function planDrafts(target: Target, context: BlockContext, encoders: Encoders): WriterPlan {
  // In lockstep or on a scheduler the turns are acknowledged too, whatever the input.
  const settings = { ...target.settings, isBehindAcks: context.inputResumes ?? false };
  let handOver: ((whenDurable: () => Promise<void>) => void) | undefined;
  const toFile: MakeSink = ({ name = context.label, onError }) =>
    fileSink<JobRecord[]>(
      name,
      target.to,
      { ...settings, name, onError },
      encoders(name),
      handOver,
    );
  return {
    ...target.plan,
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
