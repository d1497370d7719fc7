// The reference and the JSON Schemas in docs/jobs/ are these snapshots.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { builtInBlocks } from '../../../../../lib/apps/job/blocks/index.js';
import { connectionsJsonSchema, jobJsonSchema } from '../../../../docs/reference/json-schema.js';
import { reference } from '../../../../docs/reference/reference.js';
import { root } from '../../../../docs/manual.js';

const asJson = (schema) => `${JSON.stringify(schema, null, 2)}\n`;

test.each([
  ['reference.md', () => reference(builtInBlocks)],
  ['job.schema.json', () => asJson(jobJsonSchema(builtInBlocks))],
  ['connections.schema.json', () => asJson(connectionsJsonSchema())],
])('%s is what the schemas give', async (name, make) => {
  const file = join(root, 'docs/jobs', name);
  await expect(make(), 'Stale: run `npm run reference`').toMatchFileSnapshot(file);
});

test('every option has a description', () => {
  expect(reference(builtInBlocks).match(/^.*\| {2}\|$/gm)).toBeNull();
});
