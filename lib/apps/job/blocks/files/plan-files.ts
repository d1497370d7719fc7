import { randomUUID } from 'node:crypto';
import { join, resolve, sep } from 'node:path';
import { firstValueFrom, from, isEmpty, type Observable } from 'rxjs';
import { readFiles } from '../../../../../sources/files.js';
import { KEYS } from '../../../../base/description.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { FileSourceOptions } from '../../../../io/codecs/options.js';
import type { CheckpointStore } from '../../../../io/connector/checkpoint.js';
import { filesAt } from '../../../../io/files/path-series.js';
import { withFields } from '../../../../io/folders/formats.js';
import { GlobLocation } from '../../../../io/folders/glob-location.js';
import type { ReadFilesOptions } from '../../../../io/folders/options.js';
import { hasWildcard, partsOf } from '../../../../io/folders/pattern.js';
import { checkpointFile } from '../../../../io/folders/progress.js';
import { cannotRead, FileError } from '../../../../io/locations/file-error.js';
import type { FileLocation } from '../../../../io/locations/location.js';
import { statOf } from '../../../../io/locations/path.js';
import { tagOf } from '../../../../strategies/stores/format.js';
import type { SourcePlan } from '../../model/block.js';
import { STORE_FOLDER, type BlockContext } from '../../model/context.js';
import { messageIds } from '../shared/message-ids.js';
import { recordsOfLetters, type RowReader } from './bad-rows.js';
import { bucketOf } from './bucket.js';
import { checkReadable, claimFile, claimObject } from './claim.js';
import { ofMany, type Place } from './options.js';

interface Readers {
  readonly many: ReadFilesOptions<JobRecord>;
  /** For one file on a disk, which may be a pipe, and is read without waiting for it. */
  readonly one: (path: string, reading: FileSourceOptions) => Observable<JobRecord[]>;
  readonly recordsIn: RowReader;
  /** A path with no file stands for the series beside it. */
  readonly hasSeries?: boolean;
}

/** The plan of a block that reads files of one format. */
export async function planFiles(
  place: Place,
  context: BlockContext,
  readers: Readers,
): Promise<SourcePlan> {
  const { file, follow, checkpoint = follow } = place;
  const bucket = await bucketOf(place, context);
  if (bucket) await claimObject(bucket, 'read', context);
  const path = bucket ? file : await claimFile(file, 'read', context);
  const isGlob = file.endsWith('/') || (hasWildcard(file) && !(await statOf(path)));
  let progress: number | undefined;
  const onProgress = (fraction: number): void => void (progress = fraction);
  const isMany =
    bucket ?? (isGlob || follow || checkpoint !== false || place.file_field !== undefined);
  if (isMany) {
    const location = bucket ?? new GlobLocation(file.endsWith('/') ? path + sep : path);
    const plan = await planMany(location, place, context, {
      ...readers,
      many: { ...readers.many, onProgress },
    });
    return { ...plan, progress: () => progress };
  }
  return {
    open: async () => checkReadable((readers.hasSeries ? (await filesAt(path))[0] : path) ?? path),
    progress: () => progress,
    read(reading) {
      let row = 0;
      const onResume = (passed: number): void => void (row = passed);
      return readers
        .one(path, { ...reading, onProgress, onResume })
        .pipe(messageIds(context, () => String(row++)));
    },
    recordsIn: recordsOfLetters(readers.recordsIn, context),
  };
}

async function planMany(
  location: FileLocation,
  place: Place,
  context: BlockContext,
  { many, recordsIn }: Readers,
): Promise<SourcePlan> {
  const own = fromYaml(ofMany, place);
  const keys = { ...(Reflect.get(many, KEYS) as object), ...(Reflect.get(own, KEYS) as object) };
  return {
    ...(await planListed(location, place, context, (reading) =>
      readFiles(location, { ...many, ...own, ...reading, [KEYS]: keys } as typeof many),
    )),
    recordsIn: recordsOfLetters(async (row, layout) => {
      const { decode } = withFields(row.file ?? '', location.name, own);
      return (await recordsIn(row, layout)).map(
        (record) => (decode?.(record) ?? record) as JobRecord,
      );
    }, context),
  };
}

/** What a block that goes through a listing says of it. */
export type Listed = Pick<Place, 'file' | 'connection' | 'checkpoint' | 'follow'>;

type Reading = Parameters<SourcePlan['read']>[0] & {
  readonly follow: boolean;
  readonly checkpoint: CheckpointStore | undefined;
};

/** The plan of a block that reads all that a pattern finds, and may remember what is finished. */
export async function planListed(
  location: FileLocation,
  place: Listed,
  context: BlockContext,
  read: (reading: Reading) => Observable<JobRecord[]>,
): Promise<SourcePlan> {
  const isPreview = context.purpose === 'preview';
  const store = await checkpointOf(place, context);
  const resumes = store !== undefined || place.follow;
  return {
    resumes,
    checkpointFile: store?.path,
    open: () => checkListing(location, { mayBeEmpty: resumes }),
    read: (reading, isLosingAll) =>
      read({
        ...reading,
        follow: place.follow && !isPreview,
        checkpoint: store && {
          ...store,
          save: (text) => (isPreview || isLosingAll?.() ? undefined : store.save(text)),
        },
      }).pipe(messageIds(context, randomUUID)),
    finds: ({ file, folder, connection }) =>
      connection === place.connection &&
      (file === undefined
        ? reaches(location.name, folder ?? '')
        : new GlobLocation(location.name).covers(
            connection ? file : resolve(context.job.dataDir, file),
          )),
  };
}

/** Whether a pattern may find objects of any name that are put into a folder. */
function reaches(pattern: string, given: string): boolean {
  const withSlash = (address: string): string => address.replace(/\/?$/, '/');
  const { base, rest } = partsOf(/^s3:\/\/[^/]+$/.test(pattern) ? withSlash(pattern) : pattern);
  const folder = withSlash(given);
  return folder === base || (folder.startsWith(base) && /^$|\/|\*\*/.test(rest));
}

/** A workflow may run one job for several folders, so each has its own by default. */
async function checkpointOf({ follow, checkpoint = follow, file }: Listed, context: BlockContext) {
  if (!checkpoint) return undefined;
  const { dir, name } = context.job;
  const own = join(dir, STORE_FOLDER, `${name}.${tagOf(partsOf(file).base)}.files.json`);
  return checkpointFile(
    await claimFile(checkpoint === true ? own : checkpoint, 'replace', context),
  );
}

async function checkListing(
  location: FileLocation,
  { mayBeEmpty }: { mayBeEmpty: boolean },
): Promise<void> {
  try {
    if (!(await firstValueFrom(from(location.list?.() ?? []).pipe(isEmpty())))) return;
  } catch (error) {
    throw cannotRead(location.name, error);
  }
  if (!mayBeEmpty) throw new FileError(location.name, undefined, 'no file matches it.');
}
