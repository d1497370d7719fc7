import { existsSync } from 'node:fs';
import { describe, isObject } from '../../../base/options.js';
import { check } from '../../../config/documents/check.js';
import { keysOf, type Path } from '../../../config/documents/tree.js';
import {
  UNSUPPORTED_CONNECTION_TYPES,
  usableConnectionSchema,
  type ConnectionSettings,
} from '../connections/schema.js';
import { JobFileError, type Mistake } from './job-file-error.js';
import { Values } from './values.js';
import { YamlFile } from './yaml-file.js';

/** A connection's name, and where the job gives it. */
export interface Mention {
  readonly name: string;
  readonly path: Path;
}

interface Connections {
  readonly settings: Record<string, ConnectionSettings>;
  readonly mistakes: readonly Mistake[];
  /** Absent if the file was not read. */
  readonly values?: Values;
}

/** Reads only the connections that a job names. An unknown name is reported to `job`. */
export function readConnections(file: string, job: Values, mentions: Mention[]): Connections {
  if (mentions.length === 0) return { settings: {}, mistakes: [] };
  try {
    const values = existsSync(file) ? new Values(new YamlFile(file, true)) : undefined;
    const names = new Set(values ? namesIn(values.yaml) : []);
    for (const { name, path } of mentions.filter((one) => !names.has(one.name))) {
      const shown = job.isSubstituted(path) ? 'of the substituted name' : describe(name);
      const hint = values ? job.suggest(name, values.yaml.root) : `${file} does not exist.`;
      // A URL in the place of a name may hold a password.
      job.report(
        path,
        `There is no connection ${/[:@=]/.test(name) ? 'of this name' : shown}. ${hint}`,
      );
    }
    if (!values) return { settings: {}, mistakes: [] };
    const named = new Set(mentions.map(({ name }) => name));
    const entries = [...names]
      .filter((name) => named.has(name))
      .map((name) => [name, readConnection(values, name) as ConnectionSettings] as const);
    return { settings: Object.fromEntries(entries), mistakes: values.mistakes, values };
  } catch (error) {
    if (error instanceof JobFileError) return { settings: {}, mistakes: error.mistakes };
    throw error;
  }
}

function namesIn(yaml: YamlFile): string[] {
  const { root } = yaml;
  if (root.kind === 'map' || (root.kind === 'scalar' && root.value === null)) return keysOf(root);
  const problem = 'problem' in root ? root.problem : 'This must be a map of names to connections.';
  throw new JobFileError([yaml.mistakeAt([], problem)]);
}

function readConnection(values: Values, name: string): ConnectionSettings | undefined {
  const value = values.at([name]);
  const type = UNSUPPORTED_CONNECTION_TYPES.find((one) => isObject(value) && value.type === one);
  if (type === undefined)
    return check(values, usableConnectionSchema, { path: [name], value, name });
  values.report([name, 'type'], `${name}: connections of type ${type} are not supported.`);
  return undefined;
}
