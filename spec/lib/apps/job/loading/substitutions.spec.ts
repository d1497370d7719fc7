import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { linesOf, mistakesOf, optionsOf, read, withOptions } from './read.js';

const SECRET = 'hunter2-secret';
const CALLS_API = withOptions('connection: api');
const API = 'api:\n  type: http\n  base_uri: http://localhost\n';

beforeEach(() => {
  const variables = { WORD: 'weir', DIGITS: '0123', FLAG: 'yes', EMPTY: '', SECRET };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  vi.stubEnv('NESTED', '${env:WORD}');
});
afterEach(() => vi.unstubAllEnvs());

test.each([
  ['${env:WORD}', 'weir'],
  ['${oc.env:WORD,other}', 'weir'],
  ['a ${env:WORD}-${env:DIGITS}', 'a weir-0123'],
  ['${env:EMPTY,other}', ''],
  ['${env:UNSET_1,}', ''],
  ['${env:UNSET_1, http://a:1/b,c}', 'http://a:1/b,c'],
  ['${env:UNSET_1," a "}', ' a '],
  ['${env:UNSET_1,${env:WORD}}', 'weir'],
  ['${env:WORD,${env:UNSET_1}}', 'weir'],
  ['${env:constructor,none}', 'none'],
  ['${env:NESTED}', '${env:WORD}'],
  ['${file:keys.env:A}', 'x=#1'],
  ['${file:keys.env:B}', 'two words'],
  ['${file:keys.env:C,none}', 'none'],
  ['${file:absent.env:A,none}', 'none'],
  ['${.b.c}', 5],
  ['${.b}', { c: 5 }],
  ['${..uses}:${steps[0].with.b[c]}', 'any:5'],
  ['$${env:WORD}', '${env:WORD}'],
  ['${{ price }} ${name} ${a + b} ${ ${env', '${{ price }} ${name} ${a + b} ${ ${env'],
  ['${{ price }} ${env:WORD}', '${{ price }} weir'],
])('%s gives %j', (written, value) => {
  const files = { 'jobs/keys.env': '\uFEFFA=x=#1\r\n# C=1\r\nexport B = "two words"\r\n' };
  expect(optionsOf(`a: ${written}\nb: { c: 5 }`, files).a).toEqual(value);
});

test('it is a number, a boolean or null only where text will not do', () => {
  const { input, steps } = read(`
input:
  uses: http.receiver
  with: { port: "\${env:DIGITS}", token: "\${env:DIGITS}", flush_ms: "\${env:UNSET_1,null}" }
steps:
  - uses: std.write
    ordered: \${env:FLAG}
    id: \${env:FLAG}
    buffer: { flush_ms: "\${env:DIGITS}" }`);
  expect(input.options).toMatchObject({ port: 123, token: '0123', flush_ms: null });
  expect(steps[0].step).toEqual({
    ordered: true,
    id: 'yes',
    buffer: { size: 1000, flush_ms: 123 },
  });
});

test.each([
  ['a: ${env:UNSET_1}', /^job:5:10 The variable UNSET_1 is not set/],
  ['a: ${env:WORD', /^job:5:10 .*no closing/],
  ['a: ${file:absent.env:A}', /^job:5:10 The file .* does not exist/],
  ['a: ${file:absent.env}', /^job:5:10 .*PATH:KEY/],
  ['a: ${file:.:A,x}', /^job:5:10 .*is a folder/],
  ['a: ${input.use}', /^job:5:10 .*Did you mean 'uses'\?/],
  ['a: x${input}', /^job:5:10 A map/],
  ['a: ${steps}', /^job:5:10 .*back to itself/],
  ['a: ${.a}', /^job:5:10 .*back to itself/],
])('%s is one mistake', (line, mistake) => {
  expect(mistakesOf(withOptions(line))).toEqual([expect.stringMatching(mistake)]);
});

test('a cycle is one mistake', () => {
  expect(mistakesOf(withOptions('a: ${.b}\nb: ${.a}'))).toEqual([
    'job:5:10 This reference leads back to itself.',
  ]);
});

test('a value that cannot be made is not also missing', () => {
  expect(mistakesOf(withOptions('file: ${env:UNSET_1}', 'files.write_csv'))).toHaveLength(1);
});

test('a connection takes values from variables and from other connections', () => {
  const connections = `${API}  timeout: \${other.timeout}\n  headers: { key: "\${env:DIGITS}" }
other: { timeout: "\${env:DIGITS}", password: "\${env:UNSET_1}" }`;
  expect(read(CALLS_API, connections).facts.connections).toEqual({
    api: expect.objectContaining({ timeout: 123, headers: { key: '0123' } }),
  });
});

test.each([
  'timeout: ${env:SECRET}',
  `timeout: ${SECRET}`,
  `timeout: \${env:UNSET_1,${SECRET}}`,
  `timeout: \${env:UNSET_1:${SECRET}}`,
  `headers: { a: \${${SECRET}} }`,
  `headers: { a: "\${${SECRET}}" }`,
  `headers: { a: *${SECRET} }`,
  `headers: { a: !${SECRET} }`,
  `headers: |${SECRET}`,
  `headers: "a"${SECRET}`,
  `${SECRET}:`,
])('the mistake in %s shows no secret', (line) => {
  const mistakes = mistakesOf(CALLS_API, `${API}  ${line}\n`);
  expect(mistakes).toEqual([expect.stringMatching(/^connections:4:/)]);
  expect(mistakes[0]).not.toContain('hunter2');
});

test.each([
  withOptions('a: 1', '${env:SECRET}'),
  withOptions('connection: ${env:SECRET}'),
  withOptions(`connection: postgres://me:${SECRET}@localhost`),
  withOptions('file: a\nappend: ${env:SECRET}', 'files.write_csv'),
])('nor does the one in %j', (job) => {
  expect(mistakesOf(job)).toEqual([expect.not.stringContaining('hunter2')]);
});

test("nor does a block's own error, though it cuts the value short or has it from a connection", () => {
  const connections = `${API}  headers: { a: "\${env:WORD}" }`;
  const job = read(withOptions('a: x ${env:SECRET}\nconnection: api'), connections);
  const error = job.errorAt(['steps', 0, 'with', 'a'], `Not 'x ${SECRET}', 'x hunt…' or weir.`);
  expect(linesOf(error)).toEqual(["job:5:10 Not 'x ${…}', '${…}' or ${…}."]);
});

test.each([
  ['a: ${ input:day }', { day: 1 }],
  ['a: 1 # ${input:day}', undefined],
])('with %s, the store goes by the input %j', (line, variant) => {
  expect(read(withOptions(line), '', {}, { day: 1 }).variant).toEqual(variant);
});
