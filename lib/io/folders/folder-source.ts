import { resolve } from 'node:path';
import type { Observable } from 'rxjs';
import { checkArgument, either } from '../../base/options.js';
import { connectorSource } from '../connector/source.js';
import { locationRule, within, type FileLocation } from '../locations/location.js';
import { isPath, pathRule } from '../locations/path.js';
import { FolderRead, type FormatOf } from './folder-read.js';
import { GlobLocation } from './glob-location.js';
import { Lookout } from './lookout.js';
import type { FilePattern, FolderSettings } from './options.js';
import { checkpointFile, Progress, type FileDelivery } from './progress.js';

/** Deliveries that are finished and not yet in the checkpoint. They would come again after a crash. */
const MOST_UNSAVED = 32;

export function locationOf(kind: string, pattern: FilePattern): FileLocation {
  checkArgument(kind, 'pattern', pattern, either(pathRule, locationRule('list')));
  return isPath(pattern) ? new GlobLocation(pattern) : pattern;
}

/** A source of the records of all the files that a pattern matches. */
export function folderSource<T>(
  kind: string,
  pattern: FilePattern,
  settings: FolderSettings,
  formatOf: FormatOf,
): Observable<T[]> {
  const origin = locationOf(kind, pattern);
  const { checkpoint, follow, flushMs = follow ? undefined : null } = settings;
  const store = isPath(checkpoint) ? checkpointFile(checkpoint) : checkpoint;
  const { path } = (store ?? {}) as { path?: string };

  return connectorSource<FileDelivery>(kind, { ...settings, flushMs }, (context) => {
    let reading: FolderRead | undefined;
    let partition = origin instanceof GlobLocation ? resolve(origin.name) : origin.name;
    const positionOf = (read = partition) => context.position((partition = read));
    return {
      async *read(signal) {
        const location = within(origin, { outage: context.outage, signal });
        const resumes = context.hasStore() && settings.id === undefined;
        const progress =
          store || follow || resumes
            ? await Progress.open(path ?? context.name, store, resumes ? positionOf : undefined)
            : undefined;
        const lookout = new Lookout(location, settings, signal, path);
        reading = new FolderRead({
          location,
          settings,
          formatOf,
          context,
          signal,
          lookout,
          progress,
        });
        yield* reading.deliveries();
      },
      isEndless: follow,
      maxPendingAcks: MOST_UNSAVED,
      ack: store && ((delivery) => delivery.ack?.()),
      ackPart: store && ((delivery, indexes) => delivery.ackPart?.(indexes)),
      tracking: {
        scope: kind,
        positionOf: (delivery, count) => delivery.positionAfter?.(count),
        startsOver: !store,
      },
      partitionOf: () => partition,
      partitions: () => [partition],
      close: () => reading?.closing,
    };
  }) as Observable<T[]>;
}
