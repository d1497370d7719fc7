import { checkArgument, either } from '../lib/base/options.js';
import { jsonLinesEncoder } from '../lib/io/codecs/json-lines/codec.js';
import { letterInFile } from '../lib/io/connector/dead-letter.js';
import { Appender } from '../lib/io/files/appender.js';
import { letterSeries } from '../lib/io/files/letter-series.js';
import { Syncer } from '../lib/io/files/syncer.js';
import { locationRule, type FileLocation } from '../lib/io/locations/location.js';
import { isPath, PathLocation, pathRule } from '../lib/io/locations/path.js';
import { syncInTime, type DeadLetter } from '../lib/kernel/flow/on-error.js';

/**
 * Makes an `onError` function that appends each dead letter to a file, as a line of JSON.
 * The file is made by the first letter, and is not held open. Stages may share the function.
 * In a bucket, where nothing can grow, each letter is a file of the path's series.
 */
export function deadLetterFile(
  path: string | URL | FileLocation,
): (letter: DeadLetter<unknown>) => Promise<void> {
  checkArgument('deadLetterFile', 'path', path, either(pathRule, locationRule('open', 'beside')));
  const location = isPath(path) ? new PathLocation(path).absolute() : path;
  if (!location.open) return letterSeries(location);
  const appender = new Appender(location, jsonLinesEncoder, { showTears: true });
  const syncer = location instanceof PathLocation ? new Syncer(location.name) : undefined;
  return async (letter) => {
    await appender.write([letterInFile(letter)], { append: true }).finally(() => appender.close());
    if (syncer) await syncInTime(letter, syncer.sync);
  };
}
