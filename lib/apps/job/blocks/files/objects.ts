import { map } from 'rxjs';
import { toObjects } from '../../../../../sinks/objects.js';
import { readObjects } from '../../../../../sources/objects.js';
import { fromYaml, type YamlFields } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { parseBytes } from '../../../../io/values/bytes.js';
import { s3 } from '../../../../systems/s3/location.js';
import { readObjectsOptions, type ObjectToWrite } from '../../../../systems/s3/object-options.js';
import type { SourcePlan, WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { writeAs } from '../shared/write-as.js';
import { clientOf } from './bucket.js';
import { planListed, type Listed } from './plan-files.js';

type ReadOptions = Listed & { readonly connection: string } & {
  readonly [Key in keyof YamlFields<typeof readObjectsOptions>]?: unknown;
};

export async function planReadObjects(
  options: ReadOptions,
  context: BlockContext,
): Promise<SourcePlan> {
  const { connection, file } = options;
  const client = await clientOf(connection, context);
  const own = fromYaml(readObjectsOptions, options);
  return planListed(s3(client, file), options, context, (reading) =>
    readObjects(client, file, { ...own, ...reading }).pipe(
      map((objects) =>
        objects.map(({ contentType = null, ...rest }) => ({ ...rest, content_type: contentType })),
      ),
    ),
  );
}

export async function planWriteObjects(
  { connection, folder }: { readonly connection: string; readonly folder: string },
  context: BlockContext,
): Promise<WriterPlan> {
  const client = await clientOf(connection, context);
  return {
    write: (settings) =>
      writeAs<ObjectToWrite>(
        settings,
        (records) => records.map(objectOf),
        // The sink keeps the order of each object's key. Any other order takes a single lane.
        ({ key, ...common }) =>
          toObjects(client, folder, key ? { ...common, concurrency: 1 } : common),
      ),
  };
}

/** The sink rejects a record whose fields are of other types. */
function objectOf({ key, body, content_type: type }: JobRecord): ObjectToWrite {
  const bytes = typeof body === 'string' ? parseBytes(body) : undefined;
  return { key, body: bytes ?? body, contentType: type ?? undefined } as ObjectToWrite;
}
