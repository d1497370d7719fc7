import type { ZodType } from 'zod';
import type { Block } from '../../../lib/apps/job/model/block.js';
import { connectionSchema } from '../../../lib/apps/job/connections/schema.js';
import {
  jobSchema,
  kindsAt,
  stepSchema,
  strayStepOptions,
  useSchema,
} from '../../../lib/apps/job/loading/job-schema.js';
import { isShape, propertiesOf, shapeOf, typesOf, type Shape } from './shape.js';

const DRAFT = 'http://json-schema.org/draft-07/schema#';

const substitution: Shape = {
  description: 'A value from ${env:NAME}, ${file:PATH:KEY} or another place in this file.',
  type: 'string',
  pattern: '(^|[^$])\\$\\{',
};

const defined = (name: string): Shape => ({ $ref: `#/definitions/${name}` });

/** Lets a `${…}` stand for `shape` and for every value within it. */
function orSubstituted(shape: Shape): Shape {
  const { description, default: fallback, ...rules } = shape;
  const takesAnyText = Object.entries(rules).every(
    ([key, to]) => key === 'type' && to === 'string',
  );
  if (takesAnyText) return shape;
  return { description, default: fallback, anyOf: [within(rules), defined('substitution')] };
}

function within(shape: Shape): Shape {
  const { properties, items, additionalProperties: rest, anyOf, oneOf } = shape;
  const entries = propertiesOf(shape).map(([key, inner]) => [key, orSubstituted(inner)] as const);
  return {
    ...shape,
    ...(properties && { properties: Object.fromEntries(entries) }),
    ...(isShape(items) && { items: orSubstituted(items) }),
    ...(isShape(rest) && { additionalProperties: orSubstituted(rest) }),
    ...(anyOf && { anyOf: anyOf.map(within) }),
    ...(oneOf && { oneOf: undefined, anyOf: oneOf.map(within) }),
  };
}

/** With `if`, an editor shows the errors of the one form that is meant, not those of all. */
const when = (key: string, values: string[], then: Shape): Shape => ({
  if: { properties: { [key]: { enum: values } }, required: [key] },
  then,
});

function optionsOf({ options, summary }: Block): Shape {
  const shape = within(shapeOf(options));
  const strays = Object.fromEntries(strayStepOptions(options).map((key) => [key, false]));
  const forms = [{ ...shape, properties: { ...shape.properties, ...strays } }];
  const empty: Shape[] = options.safeParse({}).success ? [{ type: 'null' }] : [];
  return { description: summary, anyOf: [...forms, ...empty, defined('substitution')] };
}

function useOf(schema: ZodType, kinds: readonly string[], all: readonly Block[]): Shape {
  const blocks = all.filter(({ kind }) => kinds.includes(kind));
  const shape = shapeOf(schema);
  const uses = { ...(shape.properties?.uses as Shape), enum: blocks.map(({ name }) => name) };
  return {
    ...within({ ...shape, properties: { ...shape.properties, uses } }),
    allOf: blocks.map(({ name, options }) =>
      when('uses', [name], {
        properties: { with: defined(name) },
        required: options.safeParse({}).success ? undefined : ['with'],
      }),
    ),
  };
}

export function jobJsonSchema(blocks: readonly Block[]): Shape {
  const shape = shapeOf(jobSchema);
  const written = Object.fromEntries(propertiesOf(shape));
  const properties = {
    ...written,
    input: { description: written.input?.description, ...defined('input') },
    steps: { ...written.steps, items: defined('step') },
    dead_letter: { description: written.dead_letter?.description, ...defined('dead_letter') },
  };
  return {
    $schema: DRAFT,
    title: 'An rx-sluice job',
    ...within({ ...shape, properties }),
    definitions: {
      substitution,
      input: useOf(useSchema, kindsAt.input, blocks),
      step: useOf(stepSchema, kindsAt.steps, blocks),
      dead_letter: useOf(useSchema, kindsAt.dead_letter, blocks),
      ...Object.fromEntries(blocks.map((block) => [block.name, optionsOf(block)])),
    },
  };
}

export function connectionsJsonSchema(): Shape {
  const shapes = connectionSchema.options.map(shapeOf);
  const connection: Shape = {
    type: 'object',
    properties: { type: orSubstituted({ enum: shapes.flatMap(typesOf) }) },
    required: ['type'],
    allOf: shapes.map((shape) => when('type', typesOf(shape), within(shape))),
  };
  return {
    $schema: DRAFT,
    title: "An rx-sluice project's connections",
    anyOf: [
      { type: 'object', additionalProperties: { anyOf: [connection, defined('substitution')] } },
      { type: 'null' },
    ],
    definitions: { substitution },
  };
}
