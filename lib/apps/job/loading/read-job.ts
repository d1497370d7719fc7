import { join } from 'node:path';
import { OptionError } from '../../../base/errors.js';
import { isObject } from '../../../base/options.js';
import { check } from '../../../config/documents/check.js';
import { inOrder } from '../../../config/documents/document.js';
import type { Path } from '../../../config/documents/tree.js';
import { MESSAGE_ID } from '../../../config/records/internal.js';
import { builtInBlocks } from '../blocks/index.js';
import type { Block } from '../model/block.js';
import type { BlockUse, JobDefinition, StepUse } from '../model/definition.js';
import { jobOptionsSchema } from '../model/step-schema.js';
import { CONNECTIONS_FILE, findJob } from './find-job.js';
import { JobFileError } from './job-file-error.js';
import { jobSchema, type kindsAt } from './job-schema.js';
import { readConnections, type Mention } from './read-connections.js';
import { isStepOption, readUse } from './read-use.js';
import { checkOwnGroup } from './shared-group.js';
import { Values } from './values.js';
import { YamlFile } from './yaml-file.js';

interface ReadJobOptions {
  /** The project in which a name is looked up. By default, the working folder. */
  readonly dir?: string | undefined;
  /** The user's own, beside the built-in ones. */
  readonly blocks?: readonly Block[] | undefined;
  /** What `${input:…}` reads. */
  readonly input?: unknown;
}

/** Finds a job and checks it and its connections. A `JobFileError` lists all their mistakes. */
export function readJob(nameOrPath: string, options: ReadJobOptions = {}): JobDefinition {
  const blocks = withBuiltIn(options.blocks ?? []);
  const place = findJob(nameOrPath, options.dir ?? '.');
  const values = new Values(new YamlFile(place.file, false), options.input);
  const value = values.at([]);
  if (!isObject(value)) {
    const problem = "A job is a map with the keys 'input' and 'steps'.";
    throw new JobFileError([values.mistakes[0] ?? values.yaml.mistakeAt([], problem)]);
  }

  const job = check(values, jobSchema, { path: [], value, name: 'The job', misplaced });
  const mentions: Mention[] = [];
  const use = (written: unknown, ...path: [keyof typeof kindsAt, ...Path]): unknown => {
    const read = readUse(values, blocks, path, written);
    // Options with a mistake still name their connection.
    const given = read?.options ?? (read && isObject(written) && written.with);
    if (isObject(given) && typeof given.connection === 'string') {
      mentions.push({ name: given.connection, path: [...path, 'with', 'connection'] });
    }
    return read;
  };
  const input = use(value.input, 'input') as BlockUse<'source'>;
  const listed: unknown[] = Array.isArray(value.steps) ? value.steps : [];
  const steps = listed.map((step, index) => use(step, 'steps', index) as StepUse);
  const deadLetter = use(value.dead_letter, 'dead_letter') as BlockUse<'writer'> | undefined;
  if (isObject(value.state) && typeof value.state.connection === 'string') {
    mentions.push({ name: value.state.connection, path: ['state', 'connection'] });
  }
  const connections = readConnections(join(place.dir, CONNECTIONS_FILE), values, mentions);

  const mistakes = [values.mistakes, connections.mistakes].flatMap(inOrder);
  if (mistakes.length > 0) throw new JobFileError(mistakes);
  const usesMessageIds = JSON.stringify([value, connections.settings]).includes(MESSAGE_ID);
  const usesOrigins = steps.some(({ block }) => block.name === 'http.write');
  const definition: JobDefinition = {
    facts: { ...place, usesMessageIds, usesOrigins, connections: connections.settings },
    options: jobOptionsSchema.strip().parse(job),
    input,
    steps,
    deadLetter,
    variant: values.hasReadInput ? options.input : undefined,
    errorAt: (path, problem) => {
      const safe = values.redact(path, connections.values?.redact([], problem) ?? problem);
      return new JobFileError([values.yaml.mistakeAt(path, safe)]);
    },
  };
  checkOwnGroup(definition);
  return definition;
}

function withBuiltIn(own: readonly Block[]): Block[] {
  const blocks = [...builtInBlocks, ...own];
  const names = blocks.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated === undefined) return blocks;
  throw new OptionError(`loadJob: there is already a block named '${repeated}'.`);
}

const misplaced = (key: string): string | undefined =>
  isStepOption(key) ? "It belongs beside a step's 'uses'." : undefined;
