import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { linesOf, mistakesOf, optionsOf, read, START, withOptions } from './read.js';

test.each([
  ['yes', true],
  ['Off', false],
  ['y', 'y'],
  ['N', 'N'],
  ['"no"', 'no'],
  ['!!str 12', '12'],
  ['~', null],
  ['', null],
  ['1_000', 1000],
  ['-010', -8],
  ['089', '089'],
  ['0x1f', 31],
  ['0b11', 3],
  ['1:30', 90],
  ['08:30', '08:30'],
  ['1e3', '1e3'],
  ['1.5e+3', 1500],
  ['.5', 0.5],
  ['.', '.'],
  ['2024-01-31', '2024-01-31'],
  ['12345678901234567890', '12345678901234567890'],
])('the value %s is %j', (written, value) => {
  expect(optionsOf(`a: ${written}`)).toEqual({ a: value });
});

test('keys stay as they are written', () => {
  expect(Object.keys(optionsOf('n: 1\non: 2\n010: 3\nnull: 4'))).toEqual([
    'n',
    'on',
    '010',
    'null',
  ]);
});

test('a key __proto__ stays data, also through a merge', () => {
  const options = optionsOf('a: &a { __proto__: { x: 1 } }\n<<: *a');
  expect(JSON.stringify(options)).toBe('{"__proto__":{"x":1},"a":{"__proto__":{"x":1}}}');
  expect(mistakesOf(withOptions('field: a\n__proto__: 1', 'remove_field'))).toEqual([
    expect.stringContaining("job:6:7 remove_field has no key '__proto__'."),
  ]);
});

test("a map's own keys win over merged ones, and the first merged over the second", () => {
  const { c } = optionsOf('a: &a { x: 1, y: 1 }\nb: &b { x: 2, z: 2 }\nc: { y: 3, <<: [*a, *b] }');
  expect(c).toEqual({ x: 1, y: 3, z: 2 });
});

test.each([
  ['a BOM', (text) => `\uFEFF${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['document marks', (text) => `%YAML 1.1\n---\n${text}---\n`],
])('%s changes nothing', (_, save) => {
  const job = save(withOptions('a: |\n  one\n  two\nb: y'));
  expect(read(job).steps[0].options).toEqual({ a: 'one\ntwo\n', b: 'y' });
});

test.each([
  [`${START}\t- uses: std.write\n`, /^job:3:1 .*spaces, not tabs/],
  [`${START}\u00a0\u00a0- uses: std.write\n`, /^job:3:1 .*no-break/],
  [withOptions('a: 1\na: 2'), /^job:6:7 This key is already/],
  [withOptions('a: b: c'), /^job:5:10 .*needs quotes/],
  [withOptions('a: {{ name }}'), /^job:5:11 .*\{\{ needs quotes/],
  [withOptions('a: { b: ${env:B} }'), /^job:5:\d+ .*a \$\{…\} needs quotes/],
  [withOptions('a: "\\d"'), /^job:5:11 .*single quotes/],
  [withOptions('a: *b'), /^job:5:10 No anchor/],
  [withOptions('a: &a [*a]'), /^job:5:14 No anchor/],
  [withOptions('a: !ENV b'), /^job:5:\d+ This tag is not known/],
  [withOptions('a: { <<: 1 }'), /^job:5:12 << takes a map/],
  [`${START}  - uses: std.write\n---\na: 1`, /^job:4:1 A second YAML document/],
  [Buffer.from(withOptions('a: é'), 'latin1'), /^job The file is not UTF-8/],
  ['', /^job:1:1 A job is a map/],
  ['- a', /^job:1:1 A job is a map/],
])('%j is refused', (job, mistake) => {
  expect(mistakesOf(job)).toEqual([expect.stringMatching(mistake)]);
});

test('any edit of a job is read or refused with a JobFileError', () => {
  const job = withOptions('a: &a { b: [1, "${..c}"], c: "${env:UNSET_1,x}" }\nd: { <<: *a }');
  const edit = fc.tuple(fc.nat(job.length), fc.nat(3), fc.constantFrom(...'{}[]:,&*!|-?$."\n\t '));
  const apply = (text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut);
  const isPlaced = (mistake) => /^job:\d+:\d+ \S/.test(mistake);
  const property = fc.property(fc.array(edit, { maxLength: 3 }), (edits) =>
    mistakesOf(edits.reduce(apply, job)).every(isPlaced),
  );
  fc.assert(property, { numRuns: 300 });
});

describe('limits', () => {
  const levels = (line) => Array.from({ length: 25 }, (_, n) => line(n + 1, n)).join('\n');
  const references = (n) => `"\${.a${n}}\${.a${n}}\${.a${n}}"`;

  test.each([
    ['size', `a: ${'x'.repeat(1_000_000)}`, /more than 1,000,000 bytes/],
    ['brackets', `a: ${'['.repeat(500_000)}`, /more than 64 deep/],
    ['dashes', `a:\n${'- '.repeat(100_000)}x`, /more than 64 deep/],
    ['depth by aliases', `a0: &a0 x\n${levels((n, m) => `a${n}: &a${n} [[[*a${m}]]]`)}`, /64 deep/],
    [
      'aliases',
      `a0: &a0 x\n${levels((n, m) => `a${n}: &a${n} [*a${m}, *a${m}]`)}`,
      /100,000 values/,
    ],
    ['references', `a0: x\n${levels((n, m) => `a${n}: ${references(m)}`)}`, /100,000 values/],
    ['characters', `a: &a ${'x'.repeat(500_000)}\nb: [${'*a,'.repeat(30)}]`, /characters/],
    ['defaults', `a: ${'${env:UNSET_1,'.repeat(99)}${'}'.repeat(99)}`, /64 deep/],
    [
      'merges',
      `a: &a\n${levels((n) => `  k${n}: 1`)}\nb: { <<: [${'*a,'.repeat(5000)}] }`,
      /100,000 values/,
    ],
  ])('%s', (_, lines, mistake) => {
    expect(mistakesOf(withOptions(lines))).toEqual([expect.stringMatching(mistake)]);
  });

  test('a file within them is read', () => {
    const lines = `a: ${'['.repeat(60)}${']'.repeat(60)}\nb: &b x\nc: [${'*b,'.repeat(5000)}]`;
    expect(optionsOf(lines).c).toHaveLength(5000);
  });
});

test('errorAt finds a path through aliases and merges, or else the nearest holder', () => {
  const job = read(withOptions('a: &a\n  b: [x, y]\nc: *a\nd: { <<: *a }'));
  const at = (...path) => linesOf(job.errorAt(['steps', 0, 'with', ...path], 'No.'))[0];
  expect([at('c', 'b', 1), at('d', 'b', 0), at('c'), at('d', 'e', 'f')]).toEqual([
    'job:6:16 No.',
    'job:6:13 No.',
    'job:7:7 No.',
    'job:8:7 No.',
  ]);
  expect(job.errorAt([], 'No.').message).toBe(`${job.facts.file}:1:1: No.`);
});
