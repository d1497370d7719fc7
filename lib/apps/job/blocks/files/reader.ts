import { catchError, type Observable } from 'rxjs';
import type { JobRecord } from '../../../../config/records/record.js';
import type { DeadLetter } from '../../../../kernel/flow/on-error.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { messageIds, rowCounter } from '../shared/message-ids.js';
import { checkReadable, claimFile } from './claim.js';
import { inJobTerms } from './cures.js';
import { webEncoding } from './encoding.js';

export interface FileOptions {
  readonly file: string;
  readonly batch_size: number;
}

export interface TextOptions {
  readonly encoding: string;
  readonly max_record_bytes: number;
}

type Reading = Parameters<SourcePlan['read']>[0];

interface ReaderSettings extends Reading {
  readonly batchSize: number;
  readonly onProgress: (fraction: number) => void;
}

export function textSettings(
  options: TextOptions,
  context: BlockContext,
): { encoding: string; maxRecordBytes: number } {
  const encoding =
    webEncoding(options.encoding) ??
    context.refuse(
      ['encoding'],
      `The encoding '${options.encoding}' is not supported. Try utf-8, cp1252, latin-1 or utf-16.`,
    );
  return { encoding, maxRecordBytes: options.max_record_bytes };
}

/** Words the errors of `source` for a job, both those of bad rows and those that end it. */
export function reworded(source: SourcePlan['read']): SourcePlan['read'] {
  return ({ name, onError }) => {
    const reject = (letter: DeadLetter<unknown>) =>
      onError({ ...letter, error: inJobTerms(letter.error) });
    return source({ name, onError: reject }).pipe(
      catchError((error: unknown) => {
        throw inJobTerms(error);
      }),
    );
  };
}

export async function planReader(
  { file, batch_size: batchSize }: FileOptions,
  context: BlockContext,
  source: (path: string, settings: ReaderSettings) => Observable<JobRecord[]>,
): Promise<SourcePlan> {
  const path = await claimFile(file, 'read', context);
  let progress: number | undefined;
  const onProgress = (fraction: number): void => void (progress = fraction);
  return {
    open: () => checkReadable(path),
    progress: () => progress,
    read: reworded((reading) =>
      source(path, { ...reading, batchSize, onProgress }).pipe(messageIds(context, rowCounter())),
    ),
  };
}
