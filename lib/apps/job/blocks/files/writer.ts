import type { MonoTypeOperatorFunction } from 'rxjs';
import type { JobRecord } from '../../../../config/records/record.js';
import type { FileSinkOptions } from '../../../../io/files/text-sink.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { withoutMessageId } from '../shared/message-ids.js';
import { writeAs } from '../shared/write-as.js';
import { checkWritable, claimFile } from './claim.js';

type Settings = FileSinkOptions<JobRecord[]>;
type Sink = MonoTypeOperatorFunction<JobRecord[]>;

/** For a sink that runs one write at a time, and so takes neither `concurrency` nor `key`. */
export function writeInTurn(sink: (settings: Settings) => Sink): WriterPlan['write'] {
  return (options) =>
    writeAs(
      options,
      (records) => records.map(withoutMessageId),
      ({ name, prefetch, timeoutMs, rateLimit, retry, onError }) =>
        sink({ name, prefetch, timeoutMs, rateLimit, retry, onError }),
    );
}

export async function planTextWriter(
  options: { readonly file: string; readonly append: boolean },
  context: BlockContext,
  sink: (path: string, settings: Settings) => Sink,
): Promise<WriterPlan & { readonly path: string }> {
  const append = options.append || context.purpose === 'dead-letter';
  const path = await claimFile(options.file, append ? 'append' : 'replace', context);
  return {
    path,
    isSingle: true,
    overwrites: !append && 'Set append: true.',
    open: () => checkWritable(path),
    write: writeInTurn((settings) => sink(path, { ...settings, append })),
  };
}
