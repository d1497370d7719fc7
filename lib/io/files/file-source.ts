import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Observable } from 'rxjs';
import { checkArgument, either, type Rule } from '../../base/options.js';
import type { SourceInput } from '../../kernel/flow/reader.js';
import type { ByPosition } from '../../kernel/runs/commits.js';
import type { Chunk } from '../codecs/codec.js';
import type { FileSourceOptions } from '../codecs/options.js';
import { connectorSource } from '../connector/source.js';
import { locationRule, within, type FileLocation } from '../locations/location.js';
import { isPath, PathLocation, pathRule } from '../locations/path.js';
import { Bookmark, type Placed } from './bookmark.js';
import { FileRows, isStream, type Format } from './file-rows.js';

/** A path, a `file:` URL, a location, a stream or other iterable of chunks, or a function that makes one. */
export type FileInput = string | URL | FileLocation | SourceInput<Chunk>;

const streamRule: Rule = { takes: 'a stream or a function that makes one', accepts: isStream };

/** A source of the records of one file or stream. It closes its input when the subscription ends. */
export function fileSource<T>(
  kind: string,
  input: FileInput,
  options: FileSourceOptions,
  format: Format,
): Observable<T[]> {
  checkArgument(kind, 'input', input, either(pathRule, streamRule, locationRule('read')));
  const origin = isPath(input) ? new PathLocation(input) : input;
  // A file never idles, so a slow disk is no reason for a short batch.
  const { flushMs = isPath(input) ? null : undefined } = options;

  return connectorSource(kind, { ...options, flushMs }, (context) => {
    let opened: FileRows | undefined;
    const tracking = isStream(origin) ? undefined : trackingOf(origin);
    async function* deliveriesOf(rows: FileRows): AsyncGenerator<Placed<T>> {
      const resumes = tracking && options.id === undefined && context.hasStore();
      const bookmark = resumes ? new Bookmark(rows.name, await context.position()) : undefined;
      yield* rows.deliveries(format, bookmark) as AsyncGenerator<Placed<T>>;
    }
    function read(signal: AbortSignal): AsyncIterable<Placed<T>> {
      const from = isStream(origin) ? origin : within(origin, { outage: context.outage, signal });
      return deliveriesOf((opened = new FileRows(from, context, options, signal)));
    }
    return { read, close: () => opened?.closing, tracking };
  });
}

/** A pipe or a device does not give its bytes again. */
function trackingOf(location: FileLocation): ByPosition<Placed<unknown>> | undefined {
  const isOnDisk = location instanceof PathLocation;
  try {
    if (isOnDisk && !statSync(location.name).isFile()) return undefined;
  } catch {
    // The path may stand for a series. The read tells of any other trouble.
  }
  return {
    scope: `file:${isOnDisk ? resolve(location.name) : location.name}`,
    positionOf: ({ records, positionAt }, count = records.length) => positionAt?.(count),
    startsOver: true,
  };
}
