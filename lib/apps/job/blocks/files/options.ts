import * as z from 'zod';
import { MAX_RECORD_BYTES, MEGABYTE } from '../../../../io/codecs/record-size.js';

export const fileSchema = z
  .string()
  .min(1)
  .describe("One file, with no wildcards. A relative path begins in the project's `data` folder.");

export const textFileSchema = fileSchema.describe(
  `${fileSchema.description ?? ''} A name that ends in \`.gz\` means gzip.`,
);

export const appendSchema = z
  .boolean()
  .default(false)
  .describe('Adds to what the file holds, instead of replacing it. Dead letters are always added.');

export const namesSchema = z
  .array(z.string().regex(/\S/, 'a name must not be blank'))
  .min(1)
  .refine((names) => new Set(names).size === names.length, 'the names must all differ');

/** What every reader of text takes. */
export const textOptions = {
  encoding: z
    .string()
    .default('utf-8')
    .describe(
      "Python's or the web's name for it, such as `latin-1`, `cp1252` or `utf-16`, which is " +
        'little-endian. A byte order mark is dropped.',
    ),
  max_record_bytes: z
    .int()
    .min(1)
    .max(256 * MEGABYTE)
    .default(MAX_RECORD_BYTES)
    .describe('A larger record fails the job.'),
};
