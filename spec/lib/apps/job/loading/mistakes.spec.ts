import { defineBlock, z } from 'rx-sluice/job';
import { expect, test } from 'vitest';
import { readJob } from '../../../../../lib/apps/job/loading/read-job.js';
import { mistakesOf, read, START, withOptions } from './read.js';

test('all mistakes are reported at once, in order, each with its place and cure', () => {
  const job = `input:
  uses: files.read_csv
  with: { fiel: a.csv, skip: -1 }
steps:
  - uses: add_feild
  - uses: filter
    with: { expression: no, language: jmspath, concurrency: 2 }
    concurency: 2
  - uses: http.write
    method: GET
    with: { connection: crn, endpoint: { expression: a }, retry: {} }
  - uses: http.write
    with: { connection: crm, endpoint: a, method: post }
error_handling: abrot
`;
  expect(mistakesOf(job, 'crm:\n  type: http\n  base_url: http://localhost\n')).toEqual([
    "job:3:11 files.read_csv has no key 'fiel'. Did you mean 'file'?",
    'job:3:30 files.read_csv: skip takes at least 0.',
    "job:5:11 There is no block 'add_feild'. Did you mean 'add_field'?",
    'job:7:25 filter: expression takes text, but got false. If it is meant as text, put it in quotes.',
    "job:7:39 filter: language takes 'jmespath' or 'sql', but got 'jmspath'. Did you mean 'jmespath'?",
    "job:7:48 filter has no key 'concurrency'. It belongs beside 'uses', not inside 'with'.",
    "job:8:5 The step has no key 'concurency'. Did you mean 'concurrency'?",
    "job:10:5 The step has no key 'method'. It belongs inside 'with'.",
    'job:11:5 http.write: method is missing.',
    "job:11:25 There is no connection 'crn'. Did you mean 'crm'?",
    'job:11:30 http.write: endpoint.language is missing.',
    "job:11:59 http.write has no key 'retry'. It belongs beside 'uses', not inside 'with'.",
    expect.stringMatching(/^job:13:51 http.write: method takes .* Did you mean 'POST'\?$/),
    "job:14:17 The job: error_handling takes 'ignore' or 'abort', but got 'abrot'. Did you mean 'abort'?",
    "connections:3:3 crm has no key 'base_url'. Did you mean 'base_uri'?",
  ]);
});

const WRITES = `${START}  - uses: std.write\n`;

test.each([
  [
    `${START}  - uses: std.read`,
    /:3:11 .*is a source, but the step must be a transform or a writer/,
  ],
  [WRITES.replace('std.read', 'filter'), /:1:16 .*is a transform, but the input must be a source/],
  [
    `${WRITES}dead_letter: { uses: map }`,
    /:4:22 .*transform, but the dead letter must be a writer/,
  ],
  [`${START}  - uses: cassandra.write`, /:3:11 cassandra.write is not supported/],
  [`${START}  - uses: write_csv`, /Did you mean 'files.write_csv'\?/],
  [`${START}  - uses: zzz`, /There are: std.write, /],
  [`${START}  - std.write`, /:3:5 .*steps.0 takes a map, but got 'std.write'/],
  [`${START}  - with: {}`, /:3:5 The step: uses is missing/],
  [`${START}  []`, /:2:1 .*steps takes at least 1 item\./],
  ['steps: [{ uses: std.write }]', /:1:1 The job: input is missing/],
  [WRITES.replace('steps', 'step'), /:2:1 .*Did you mean 'steps'\?/],
  [WRITES.replace(' }', ', threads: 2 }'), /:1:26 .*Only steps take it/],
  [`${WRITES}threads: 2`, /:4:1 .*beside a step's 'uses'/],
  [`${WRITES}    mode: lockstep`, /:4:5 .*at the top of the job/],
  [`${WRITES}    threads: "2"`, /:4:14 .*takes a number, but got '2'. Write plain digits/],
  [`${WRITES}    retry: { atempts: 2 }`, /:4:14 The step: retry has no key .*'attempts'\?/],
  [withOptions('- a', 'filter'), /:4:5 filter takes a map, but got a list/],
])('%j', (job, mistake) => {
  expect(mistakesOf(job)).toEqual([expect.stringMatching(mistake)]);
});

test.each(['cassandra', 'oracle', 'sqlserver', 'db2'])(
  '%s stops only a job that uses it',
  (type) => {
    const connections = `old: { type: ${type} }\nnew: { type: http, base_uri: "http://localhost" }`;
    expect(mistakesOf(withOptions('connection: new'), connections)).toEqual([]);
    expect(mistakesOf(withOptions('connection: old'), connections)).toEqual([
      `connections:1:14 old: connections of type ${type} are not supported.`,
    ]);
  },
);

test.each([
  ['db: { type: postgres }', /:1:13 db: type takes (?!.*oracle).*Did you mean 'postgresql'\?/],
  ['db: { host: a }', /:1:1 db: type is missing/],
  ['db: { type: http, base_uri: a }', /:1:29 db: base_uri takes an http/],
  ['db: 1', /:1:5 db takes a map, but got a number/],
  ['- db', /:1:1 This must be a map/],
])('the connections %j', (connections, mistake) => {
  expect(mistakesOf(withOptions('connection: db'), connections)).toEqual([
    expect.stringMatching(mistake),
  ]);
});

test('a job without connections does not read their file', () => {
  expect(read(WRITES, '[').facts.connections).toEqual({});
});

test('a job uses message ids if it or one of its connections mentions them', () => {
  const api = (header) => `api: { type: http, base_uri: "http://localhost", headers: ${header} }`;
  const byId = api('{ id: { expression: __$$msg_id, language: sql } }');
  const jobs = [
    read(withOptions('a: __$$msg_id')),
    read(withOptions('connection: api'), byId),
    read(WRITES, byId),
  ];
  expect(jobs.map(({ facts }) => facts.usesMessageIds)).toEqual([true, true, false]);
});

test("a user's block cannot take a name that is in use", () => {
  const plan = () => ({ transform: (records) => records });
  const map = defineBlock({ name: 'map', kind: 'transform', summary: '', options: z.any(), plan });
  expect(() => readJob('job', { blocks: [map] })).toThrow("already a block named 'map'");
});
