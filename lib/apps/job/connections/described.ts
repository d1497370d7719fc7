import * as z from 'zod';
import type { Description, TypeOf } from '../../../base/description.js';
import { yamlFields } from '../../../config/documents/described.js';

type Fields<D> = {
  [Key in keyof D]: D[Key] extends { required: true } | { default: unknown }
    ? z.ZodType<TypeOf<D[Key]>>
    : z.ZodOptional<z.ZodType<TypeOf<D[Key]>>>;
};

/** Only jobs use a system's `connectionOptions`, so their names are their keys. */
export function connectionFields<D extends Description>(description: D): Fields<D> {
  const keyed = Object.entries(description).map(([yaml, one]) => [yaml, { ...one, yaml }] as const);
  return yamlFields(Object.fromEntries(keyed)) as Fields<D>;
}
