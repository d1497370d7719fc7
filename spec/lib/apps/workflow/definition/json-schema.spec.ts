import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { workflowJsonSchema } from '../../../../docs/reference/workflow-schema.js';
import { root } from '../../../../docs/manual.js';
import { graph, mistakesIn, single } from './support.js';

test('workflow.schema.json is what the schema gives', async () => {
  const text = `${JSON.stringify(workflowJsonSchema(), null, 2)}\n`;
  const file = join(root, 'docs/workflows/workflow.schema.json');
  await expect(text, 'Stale: run `npm run reference`').toMatchFileSnapshot(file);
});

const validate = new Ajv({ allowUnionTypes: true }).compile(workflowJsonSchema());

test.each([
  [{ $schema: 'workflow.schema.json', ...graph('a>b', 'b>c@a') }, true],
  [single({ job: 'x', resources: { cpu: 1, memory: '1Gi' }, retry: {} }), true],
  [single({ actor: 'x' }, { schedules: [{ cron: '@daily', input: [1] }] }), true],
  [single({}), false],
  [single({ actor: 'x', job: 'y' }), false],
  [single({ actor: 'x', retries: 3 }), false],
  [{ name: 'flow', vertices: {} }, false],
])('an editor and the service agree on %j', (definition, isValid) => {
  expect([validate(definition), mistakesIn(definition).length === 0]).toEqual([isValid, isValid]);
});
