import * as z from 'zod';
import { text } from '../../../../base/options.js';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { readCsvOptions } from '../../../../io/codecs/csv/options.js';
import { readJsonLinesOptions } from '../../../../io/codecs/json-lines/options.js';
import { textOptions } from '../../../../io/codecs/options.js';
import { readParquetOptions } from '../../../../io/codecs/parquet/options.js';
import { streamSourceOptions } from '../../../../io/connector/options.js';
import { readFilesOptions } from '../../../../io/folders/options.js';
import { connectionField } from './bucket.js';

const file = schemaOf(text).describe(
  'A file, a glob such as `in/**/*.csv`, or a folder with a trailing slash. A relative path begins in ' +
    "the project's `data` folder. A name that ends in `.gz` means gzip.",
);

export const checkpointField = z
  .union([z.boolean(), schemaOf(text)])
  .optional()
  .describe(
    'Remembers what is finished, so that the next run reads only what is new: in the file at this ' +
      "path, or with `true` in the project's `.sluice` folder. By default, on with `follow`.",
  );

const { follow, pollMs, settleMs, waitMs, folderFields, fileField } = readFilesOptions;

/** Those that count only for a glob, a checkpoint, `follow` or a bucket. */
export const ofMany = { follow, pollMs, settleMs, waitMs, folderFields, fileField };

const place = {
  file,
  connection: connectionField,
  checkpoint: checkpointField,
  ...yamlFields(ofMany),
};

/** A job may spell it as Python does. */
const encoding = {
  ...textOptions.encoding,
  ...text,
  means:
    "Python's or the web's name for it, such as `latin-1`, `cp1252` or `utf-16`, which is " +
    'little-endian. A byte order mark overrides it.',
};

/** The connectors' options as the blocks take them. */
export const described = {
  readCsv: { ...readCsvOptions, encoding },
  readJsonLines: { ...readJsonLinesOptions, encoding },
  readStdin: { ...readJsonLinesOptions, encoding, flushMs: streamSourceOptions.flushMs },
  readParquet: readParquetOptions,
};

export const schemas = {
  readCsv: z.strictObject({ ...place, ...yamlFields(described.readCsv) }),
  readJsonLines: z.strictObject({ ...place, ...yamlFields(described.readJsonLines) }),
  readStdin: z.strictObject(yamlFields(described.readStdin)),
  readParquet: z.strictObject({ ...place, ...yamlFields(described.readParquet) }),
};

/** What `with` holds for one of the blocks. */
export type Given<Name extends keyof typeof schemas> = z.infer<(typeof schemas)[Name]>;

/** What it holds of the files, for any format. */
export type Place = z.infer<z.ZodObject<typeof place>>;
