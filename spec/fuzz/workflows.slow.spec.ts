import fc from 'fast-check';
import { expect, it } from 'vitest';
import { asBytes } from './inputs/bytes.js';
import { oddWorkflows, withInput, workflow } from './inputs/workflows.js';
import { yamlFiles } from './inputs/yaml.js';
import { demandValueOr } from './refusal.js';
import { sandbox } from './sandbox.js';
import { NO_TIMEOUT, search } from './search.js';

const PLACE = /^(Line \d+, column \d+: |The workflow )/;

it('refuses a workflow definition, or takes it so that it reads back', NO_TIMEOUT, async () => {
  const define = sandbox('workflows', 'define');
  expect(await define({ bytes: JSON.stringify(workflow) })).toEqual({ value: true });
  const bytes = fc.oneof(
    { weight: 3, arbitrary: yamlFiles(fc.constant(workflow), withInput) },
    asBytes(oddWorkflows.map((value) => JSON.stringify(value))),
  );
  await search(fc.record({ bytes }), async (input) => {
    const outcome = await define(input);
    demandValueOr('WorkflowError', PLACE, outcome);
    expect(outcome.value).not.toBe(false);
  });
});
