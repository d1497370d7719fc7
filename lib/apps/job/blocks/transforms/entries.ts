import * as z from 'zod';
import type { Path } from '../../../../config/documents/tree.js';
import type { BlockContext } from '../../model/context.js';

export const pathSchema = (meaning: string): z.ZodString =>
  z
    .string()
    .min(1)
    .max(1000)
    .describe(`${meaning} A dot selects a nested field, and \`\\.\` is a dot.`);

type Shape = Record<string, z.ZodType>;
type Entry<S extends Shape> = z.output<z.ZodObject<S, z.core.$strict>>;
type OneOrMany<S extends Shape> = Partial<Entry<S>> & { fields?: Entry<S>[] };

/** Options that stand alone or as a list under `fields`. A union would blur the error messages. */
export function oneOrMany<S extends Shape>(shape: S): z.ZodType<OneOrMany<S>> {
  const entry = z.strictObject(shape);
  const fields = z
    .array(entry)
    .min(1)
    .max(10_000)
    .optional()
    .describe('Several changes, applied in order, instead of the other options.');
  return entry.partial().extend({ fields }) as unknown as z.ZodType<OneOrMany<S>>;
}

/** The entries of options that `oneOrMany(shape)` took, each with its place in the job file. */
export function entriesOf<S extends Shape>(
  shape: S,
  { fields, ...single }: OneOrMany<S>,
  context: BlockContext,
): (Entry<S> & { path: Path })[] {
  const [given] = Object.keys(single);
  if (fields) {
    if (given) context.refuse([given], `With 'fields', '${given}' belongs in each of its entries.`);
    return fields.map((entry, index) => ({ ...entry, path: ['fields', index] }));
  }
  const missing = Object.keys(shape).find((name) => !(name in single));
  if (missing) context.refuse([], `The option '${missing}' is missing.`);
  return [{ ...(single as Entry<S>), path: [] }];
}
