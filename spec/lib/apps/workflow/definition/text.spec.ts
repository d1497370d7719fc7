import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { planOf } from '../../../../../lib/apps/workflow/definition/plan-of.js';
import { mistakesIn, single } from './support.js';

const stored = (definition) => JSON.stringify(planOf(definition).definition);
const withInput = (input) =>
  `name: flow\nvertices: { a: { actor: x } }\nschedules:\n  - cron: '@daily'\n    input: ${input}`;

const object = {
  name: 'flow',
  vertices: { a: { actor: 'x', timeoutMs: 1000 }, b: { actor: 'y', timeoutMs: 1000 } },
  triggers: [{ from: 'a', on: 'row', to: 'b' }],
  schedules: [{ cron: '0 6 * * *', input: { p: 1, q: [{ r: 2, s: 3 }] } }],
};

const yaml = `# A comment
$schema: ./workflow.schema.json
schedules: [{ input: { q: [{ s: 3, r: 2.0 }], p: 1 }, cron: 0 6 * * * }]
triggers:
  - to: b
    on: row
    from: a
vertices:
  b: &usual { timeoutMs: 1e3, actor: y }
  a: { <<: *usual, actor: "x" }
name: flow
`;

test.each([
  ['JSON', JSON.stringify(object)],
  ['JSON with tabs', JSON.stringify(object, null, '\t')],
  ['YAML in another order', yaml],
  ['YAML from Windows', `\ufeff${yaml.replaceAll('\n', '\r\n')}`],
])('%s is the same definition', (_, text) => {
  expect(planOf(text).definition).toEqual(object);
  expect(stored(text)).toBe(stored(object));
});

test('any input reads back from JSON and from YAML, and what is stored is stable', () => {
  const value = fc.jsonValue({ stringUnit: 'binary', maxDepth: 3 });
  const property = fc.property(value, (input) => {
    const definition = single({ actor: 'x' }, { schedules: [{ cron: '@daily', input }] });
    const expected = stored(definition);
    for (const text of [JSON.stringify(definition), stringify(definition), expected]) {
      expect(stored(text)).toBe(expected);
    }
  });
  fc.assert(property);
});

test.each([
  ['[NO, on, 007, 12:30, 2026-01-01, 1_000]', ['NO', 'on', '007', '12:30', '2026-01-01', '1_000']],
  [
    '[True, false, ~, null, 1e3, -0.5, "1", !!str 2]',
    [true, false, null, null, 1e3, -0.5, '1', '2'],
  ],
  ['${env:HOME}', '${env:HOME}'],
])('the YAML %s is %j', (text, input) => {
  expect(planOf(withInput(text)).definition.schedules[0].input).toEqual(input);
});

test('all mistakes come at once, in order, with their places', () => {
  const text = `name: flow
vertices:
  prepare: { actor: slice, retries: 3 }
  count: { actor: count, concurrency: 0 }
triggers:
  - { from: prepare, on: slice, to: cuont }
  - { from: count, to: count }
`;
  expect(mistakesIn(text)).toEqual([
    expect.stringMatching(/^Line 3, column 28: vertices.prepare has no key 'retries'\. .*retry/),
    'Line 4, column 39: vertices.count.concurrency takes at least 1.',
    "Line 6, column 37: triggers[0].to: there is no vertex 'cuont'. Did you mean 'count'?",
    'Line 7, column 5: triggers[1].on is missing.',
    "Line 7, column 5: The triggers form a cycle: 'count' → 'count'.",
  ]);
});

test.each([
  ['', 'A workflow is a map'],
  ['{"name": "a",\n "name": "b"}', 'Line 2, column 2: This key is already in the map.'],
  ['name: a\nvertices:\n\tb: 1', 'Line 3, column 1: This is not valid YAML. Indent with spaces'],
  ['{"name": "a"', 'must end with a }'],
  ['{"name": "a // b", // c\n "d": 1}', 'Line 1, column 20: JSON has no comments.'],
  ['name: a\n---\nname: b', 'A second YAML document'],
  [withInput('12345678901234567890'), 'Line 5, column 12: This number would lose digits.'],
  ['['.repeat(100_000), 'nested more than 64 deep'],
  [Buffer.from('name: a', 'utf16le').toString(), 'not UTF-8'],
])('bad text is refused: %#', (text, words) => {
  expect(mistakesIn(text)).toEqual([expect.stringContaining(words)]);
});

test('text is limited in size, also with its aliases written out', () => {
  const doubling = Array.from({ length: 50 }, (_, i) => `&a${i + 1} [*a${i}, *a${i}]`);
  for (const text of ['#'.repeat(1_000_001), withInput(`[&a0 x, ${doubling.join(', ')}]`)]) {
    expect(mistakesIn(text, 'too-large')).toEqual([expect.stringContaining('1,000,000 bytes')]);
  }
});

test('a refusal holds each mistake with its place, for the command to print', () => {
  const mistake = { line: 2, column: 16, problem: expect.stringContaining("no key 'acter'") };
  expect(() => planOf('name: flow\nvertices: {a: {acter: x}}')).toThrow(
    expect.objectContaining({ name: 'WorkflowError', code: 'invalid', mistakes: [mistake] }),
  );
});
