import { expect, test } from 'vitest';
import { readJob } from '../../../../../lib/apps/job/loading/read-job.js';
import { project } from '../../../../support/jobs.js';

function optionsOf(step, x) {
  const input = { uses: 'files.read_csv', with: { file: 'in.csv' } };
  const dir = project({ 'jobs/one.dy.yaml': { input, steps: [step] } });
  return readJob('one', { dir, input: { x } }).steps[0].options;
}

const filter = (expression) => ({ uses: 'filter', with: { language: 'sql', expression } });
const write = (file) => ({ uses: 'files.write_csv', with: { file } });
const jinja = (template) => ({ uses: 'jinja_template', with: { field: 'a', template } });
const viaField = {
  uses: 'add_field',
  with: { field: '${input:x}', expression: '${.field}', language: 'sql' },
};

test.each([
  [filter('age > ${input:x}'), 18, { expression: 'age > 18' }],
  [
    filter("a = 'b' and town like '${input:x}%'"),
    'São Paulo',
    { expression: "a = 'b' and town like 'São Paulo%'" },
  ],
  [filter('${input:y,age > 1}'), null, { expression: 'age > 1' }],
  [write('/srv/${input:x}'), "2026/O'Brien..csv", { file: "/srv/2026/O'Brien..csv" }],
])('the input stays data in %j', (step, x, options) => {
  expect(optionsOf(step, x)).toMatchObject(options);
});

test.each([
  [filter('age > ${input:x}'), '1 or true', 'would be code here'],
  [filter("a = 'b' and ${input:x}"), 'secret', 'would be code here'],
  [filter("town = '${input:x}'"), "' or ''='", 'cannot have a quote'],
  [jinja("'${input:x}'"), '{{ secret }}', 'or a brace'],
  [viaField, 'secret', 'would be code here'],
  [
    { uses: 'filter', with: '${input:x}' },
    { language: 'sql', expression: 'a' },
    'would be code here',
  ],
  [{ uses: '${input:x}' }, 'std.write', 'cannot choose a block'],
  [write('${input:x}'), '/tmp/out.csv', 'out of its folder'],
  [write('out/${input:x}'), 'a/../../b.csv', 'out of its folder'],
  [
    { uses: 'http.write', with: { endpoint: 'users/${input:x}' } },
    '%2e%2e/all',
    'out of its folder',
  ],
])('%j refuses the input %j', (step, x, words) => {
  expect(() => optionsOf(step, x)).toThrow(words);
});
