import * as z from 'zod';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { addressRule, folderRule } from '../../../../systems/s3/address.js';
import { readObjectsOptions } from '../../../../systems/s3/object-options.js';
import { defineBlock, type Block } from '../../model/block.js';
import { checkpointField } from './options.js';

const plans = () => import('./objects.js');

const connection = z.string().describe('The name of an `s3` connection.');

export const objectBlocks: readonly Block[] = [
  defineBlock({
    name: 's3.read_objects',
    kind: 'source',
    summary:
      "Reads each object as one record, with `key` (below the glob's folder), `body` (bytes), " +
      '`content_type`, `address` and `etag`. An object that is too large is rejected.',
    options: z.strictObject({
      connection,
      file: schemaOf(addressRule).describe(
        'A glob such as `s3://bucket/in/*.jpg`, or a folder with a trailing slash.',
      ),
      checkpoint: checkpointField,
      ...yamlFields(readObjectsOptions),
    }),
    plan: async (options, context) => (await plans()).planReadObjects(options, context),
  }),
  defineBlock({
    name: 's3.write_objects',
    kind: 'writer',
    summary:
      "Stores each record's `body` (bytes or text) under its `key`, with its `content_type` if it has " +
      'one, and replaces any object of that key. A `body` of `\\x` and hex, as in JSON Lines, is bytes.',
    options: z.strictObject({
      connection,
      folder: schemaOf(folderRule).describe('A bucket or a folder, such as `s3://bucket/out/`.'),
    }),
    plan: async (options, context) => (await plans()).planWriteObjects(options, context),
  }),
];
