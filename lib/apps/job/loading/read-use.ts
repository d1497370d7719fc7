import * as z from 'zod';
import { describe, isObject } from '../../../base/options.js';
import { check } from '../../../config/documents/check.js';
import { closest, suggest } from '../../../config/documents/suggest.js';
import type { Path } from '../../../config/documents/tree.js';
import type { Block } from '../model/block.js';
import type { BlockUse } from '../model/definition.js';
import { jobOptionsSchema, stepOptionsSchema, type StepOptions } from '../model/step-schema.js';
import { kindsAt, stepSchema, strayStepOptions, useSchema } from './job-schema.js';
import type { Values } from './values.js';

type Role = keyof typeof kindsAt;

const NAMES = { input: 'The input', steps: 'The step', dead_letter: 'The dead letter' };

const BESIDE_USES = "It belongs beside 'uses', not inside 'with'.";
const ONLY_STEPS = 'Only steps take it.';

export const isStepOption = (key: string): boolean => Object.hasOwn(stepOptionsSchema.shape, key);

/** Checks one `uses` with all that is beside it. The result is whole only if nothing is reported. */
export function readUse(
  values: Values,
  blocks: readonly Block[],
  path: readonly [Role, ...Path],
  value: unknown,
): (BlockUse & { step: StepOptions }) | undefined {
  if (!isObject(value)) return undefined;
  const [role] = path;
  const block = findBlock(values, blocks, path, value.uses);

  const outer = check(values, role === 'steps' ? stepSchema : useSchema, {
    path,
    value,
    name: NAMES[role],
    misplaced: (key) => {
      if (block && optionNames(block.options).includes(key)) return "It belongs inside 'with'.";
      if (Object.hasOwn(jobOptionsSchema.shape, key)) return 'It belongs at the top of the job.';
      return isStepOption(key) ? ONLY_STEPS : undefined;
    },
  });
  if (!block) return undefined;

  const given = value.with ?? {};
  const options = check(values, block.options, {
    path: [...path, 'with'],
    value: given,
    name: block.name,
    misplaced: (key) => {
      const { otherNames = {} } = block;
      if (Object.hasOwn(otherNames, key)) return `Did you mean '${otherNames[key]}'?`;
      return role === 'steps' && isStepOption(key) ? BESIDE_USES : undefined;
    },
  });
  for (const key of strayStepOptions(block.options).filter((one) => Object.hasOwn(given, one))) {
    const hint = role === 'steps' ? BESIDE_USES : ONLY_STEPS;
    values.report([...path, 'with', key], `${block.name} has no key '${key}'. ${hint}`, 'key');
  }
  const step = Object.entries(outer ?? {}).filter(([key]) => isStepOption(key));
  return { block, options, path, step: Object.fromEntries(step) };
}

function findBlock(
  values: Values,
  blocks: readonly Block[],
  [role, ...rest]: readonly [Role, ...Path],
  name: unknown,
): Block | undefined {
  if (typeof name !== 'string') return undefined;
  const kinds: readonly string[] = kindsAt[role];
  const block = blocks.find((one) => one.name === name);
  if (block && kinds.includes(block.kind)) return block;

  const path = [role, ...rest, 'uses'];
  const fitting = blocks.filter(({ kind }) => kinds.includes(kind)).map((one) => one.name);
  const shown = values.isSubstituted(path) ? 'of the substituted name' : describe(name);
  if (block) {
    const meant = closest(name, fitting);
    const wanted = `${NAMES[role].toLowerCase()} must be a ${kinds.join(' or a ')}`;
    const hint = meant === undefined ? '' : ` Did you mean '${meant}'?`;
    values.report(path, `The block ${shown} is a ${block.kind}, but ${wanted}.${hint}`);
  } else if (name === 'cassandra.write') {
    values.report(path, 'cassandra.write is not supported: there is no writer for Cassandra.');
  } else {
    values.report(path, `There is no block ${shown}. ${suggest(name, fitting)}`);
  }
  return undefined;
}

function optionNames(schema: z.core.$ZodType): string[] {
  if (schema instanceof z.ZodObject) return Object.keys(schema.shape);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(optionNames);
  return schema instanceof z.ZodPipe ? [schema.in, schema.out].flatMap(optionNames) : [];
}
