// DataYoga names a Redis consumer group after the job's file, whatever folder that is in.
import { readdirSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { isObject } from '../../../base/options.js';
import type { JobDefinition } from '../model/definition.js';
import { Values } from './values.js';
import { YamlFile } from './yaml-file.js';

/** The streams that an input reads with the default group, each with its connection. */
function streamsOf(uses: unknown, options: unknown): string[] {
  if (uses !== 'redis.read_stream' || !isObject(options) || options.group !== undefined) return [];
  return [options.stream_name].flat().map((name) => JSON.stringify([options.connection, name]));
}

function streamsIn(file: string): string[] {
  try {
    const input = new Values(new YamlFile(file, false)).at(['input']);
    return isObject(input) ? streamsOf(input.uses, input.with) : [];
  } catch {
    // A job that cannot be loaded takes no entries.
    return [];
  }
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((one) =>
      join(folder, one),
    );
  } catch {
    // A job outside a project has no such folder.
    return [];
  }
}

/** Two jobs in one group would each get only a part of the stream's entries. */
export function checkOwnGroup({ input, facts, errorAt }: JobDefinition): void {
  const own = streamsOf(input.block.name, input.options);
  if (own.length === 0) return;
  const twin = filesIn(join(facts.dir, 'jobs'))
    .filter((file) => file !== facts.file && basename(file) === basename(facts.file))
    .find((file) => streamsIn(file).some((stream) => own.includes(stream)));
  if (twin === undefined) return;
  throw errorAt(
    [...input.path, 'with', 'stream_name'],
    `${relative(facts.dir, twin)} reads this stream with the same default group, so each job ` +
      'would get only some of its entries. Set group in one of them.',
  );
}
