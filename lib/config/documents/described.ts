// Puts the options that a connector has described into a document, and takes them out again.
import * as z from 'zod';
import { KEYS, type Description, type Option, type TypeOf } from '../../base/description.js';
import type { Rule, Shape } from '../../base/options.js';

/** The value of an option once its default is filled in. */
export type Filled<O> = O extends { required: true } | { default: unknown }
  ? TypeOf<O>
  : TypeOf<O> | undefined;

/** A schema for each option that has a YAML key, under that key. */
export type YamlFields<D> = {
  [Name in keyof D as D[Name] extends { yaml: infer Key extends string } ? Key : never]: z.ZodType<
    Filled<D[Name]>
  >;
};

/** The same options under their own names. */
export type FromYaml<D> = {
  [Name in keyof D as D[Name] extends { yaml: string } ? Name : never]: Filled<D[Name]>;
};

const inYaml = (description: Description): [name: string, key: string, option: Option][] =>
  Object.entries(description).flatMap(([name, one]) => (one.yaml ? [[name, one.yaml, one]] : []));

/** The fields of a block's schema, to spread into `z.strictObject` beside the block's own. */
export function yamlFields<D extends Description>(description: D): YamlFields<D> {
  const fields = inYaml(description).map(([, key, one]) => {
    const { means, defaultInWords } = one;
    const words = defaultInWords ? `${means} By default, ${defaultInWords}.` : means;
    const withKeys = words.replace(/(?<=`)\w+(?=`)/g, (name) => description[name]?.yaml ?? name);
    return [key, withPresence(schemaOf(one), one).describe(withKeys)];
  });
  return Object.fromEntries(fields) as YamlFields<D>;
}

/** The connector's options among a block's. Errors about them name the keys of the job file. */
export function fromYaml<D extends Description>(
  description: D,
  given: { readonly [Key in keyof YamlFields<D>]?: unknown },
): FromYaml<D> {
  const options = inYaml(description);
  return {
    ...Object.fromEntries(options.map(([name, key]) => [name, Reflect.get(given, key)])),
    [KEYS]: Object.fromEntries(options.map(([name, key]) => [name, key])),
  } as FromYaml<D>;
}

/** The rule decides. Its shape comes first, for the JSON Schema and for plainer messages. */
export function schemaOf<T>({ shape, accepts, takes }: Rule<T>): z.ZodType<T> {
  if (!shape) throw new TypeError(`A document cannot hold ${takes}.`);
  return fitting(shape, takes).refine(accepts, {
    error: `takes ${takes}`,
    when: ({ issues }) => issues.length === 0,
  }) as z.ZodType<T>;
}

function withPresence(schema: z.ZodType, { default: fallback, required }: Option): z.ZodType {
  if (required) return schema;
  return fallback === undefined ? schema.optional() : schema.default(fallback);
}

function fitting(shape: Shape, takes: string): z.ZodType {
  if ('anyOf' in shape) {
    const forms = shape.anyOf.map((form) => fitting(form, takes));
    return forms.length === 1 ? (forms[0] as z.ZodType) : z.union(forms);
  }
  if ('enum' in shape) {
    const isFlag = shape.enum.length === 2 && shape.enum.every((one) => typeof one === 'boolean');
    return isFlag ? z.boolean() : z.literal(shape.enum as z.util.Literal[]);
  }
  switch (shape.type) {
    case 'array':
      return z.array(fitting(shape.items, takes)).min(shape.minItems).max(shape.maxItems);
    case 'string': {
      const text = shape.minLength ? z.string().min(shape.minLength) : z.string();
      return shape.pattern ? text.regex(new RegExp(shape.pattern), `takes ${takes}`) : text;
    }
    default:
      return (shape.type === 'integer' ? z.int() : z.number())
        .min(shape.minimum)
        .max(shape.maximum);
  }
}
