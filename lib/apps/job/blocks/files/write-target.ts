import { dirname } from 'node:path';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { rolls, type RollingOptions } from '../../../../io/codecs/sink-options.js';
import type { FileLocation } from '../../../../io/locations/location.js';
import { statOf } from '../../../../io/locations/path.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { bucketOf } from './bucket.js';
import { checkWritable, claimFile, claimObject } from './claim.js';
import { described, type Given } from './write-options.js';

/** Where a block writes, and how its records are divided among files. */
export interface Target {
  readonly to: string | FileLocation;
  readonly settings: RollingOptions<JobRecord> & { readonly append: boolean | undefined };
  readonly plan: Omit<WriterPlan, 'write'>;
}

/** A format that `isWrittenAnew` to add to it is added to by default, and then can have no second writer. */
export async function claimTarget(
  options: Given<'writeJsonLines'>,
  context: BlockContext,
  { isWrittenAnew = false } = {},
): Promise<Target> {
  const { inputResumes = false, purpose } = context;
  const rolling: RollingOptions<JobRecord> = fromYaml(described.rolling, options) as object;
  const isForLetters = purpose === 'dead-letter';
  if (rolls(rolling) && options.append !== undefined)
    context.refuse(
      ['append'],
      'With rolling or partitions, new files are always added. Leave this out.',
    );
  if (rolls(rolling) && isForLetters)
    context.refuse([], 'Dead letters take neither rolling nor partitions.');

  const bucket = await bucketOf(options, context);
  // An object cannot grow, so what keeps coming goes into new ones.
  const newFile = bucket && (isForLetters || (inputResumes && options.append === undefined));
  if (rolls(rolling) || newFile) {
    const to = await claimPlace(options.file, bucket, 'append', context);
    const settings = {
      ...rolling,
      newFile: !rolling.partitionBy || rolling.newFile,
      append: undefined,
    };
    async function open(): Promise<void> {
      // Partitions make their folder.
      if (typeof to === 'string' && (!rolling.partitionBy || (await statOf(dirname(to)))))
        await checkWritable(to);
    }
    return { to, settings, plan: { isSingle: true, open } };
  }
  const append = (options.append ?? (isWrittenAnew || inputResumes)) || isForLetters;
  const use = append && !isWrittenAnew && !bucket ? 'append' : 'replace';
  const to = await claimPlace(options.file, bucket, use, context);
  const overwrites = !append && 'Leave out append: false.';
  const open = () => typeof to === 'string' && checkWritable(to);
  return { to, settings: { append }, plan: { isSingle: true, overwrites, open } };
}

const claimPlace = (
  file: string,
  bucket: FileLocation | undefined,
  use: 'append' | 'replace',
  context: BlockContext,
): Promise<string | FileLocation> =>
  bucket ? claimObject(bucket, use, context) : claimFile(file, use, context);
