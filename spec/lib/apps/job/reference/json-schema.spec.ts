import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { builtInBlocks } from '../../../../../lib/apps/job/blocks/index.js';
import { read } from '../../../../docs/manual.js';
import { mistakesOf, START, withOptions } from '../loading/read.js';

function validator(name) {
  const ajv = new Ajv({ strictTypes: false, validateFormats: false });
  const validate = ajv.compile(JSON.parse(read(`docs/jobs/${name}.schema.json`)));
  return (text) => validate(parse(text));
}

const isJob = validator('job');
const isConnections = validator('connections');
const step = (text) => `${START}  - ${text}\n`;
const WRITES = step('uses: std.write');

describe('the JSON Schema and the loader agree', () => {
  test.each([
    [true, WRITES],
    [true, `${WRITES}    with:`],
    [true, `${WRITES}    with: { stray: 1 }`],
    [true, `${WRITES}    concurrency: \${env:UNSET_1,4}\n    ordered: \${env:UNSET_1,true}`],
    [true, `${WRITES}    buffer: { flush_ms: null }\nmode: \${env:UNSET_1,overlap}`],
    [true, `${WRITES}    retry: {}\n  - { uses: std.write, retry: "\${steps[0].retry}" }`],
    [true, `${WRITES}dead_letter: { uses: files.write_jsonl, with: { file: a } }`],
    [true, step('{ uses: sequence, with: { field: n, start: "${env:UNSET_1,5}" } }')],
    [true, step('{ uses: remove_field, with: { fields: [{ field: a }] } }')],
    [true, step('{ uses: map, with: { language: sql, expression: { a: b } } }')],
    [false, `${WRITES}    with: { threads: 2 }`],
    [false, `${WRITES}    concurency: 4`],
    [false, `${WRITES}    concurrency: "4"`],
    [false, `${WRITES}    concurrency: 0`],
    [false, `${WRITES}    concurrency: 1.5`],
    [false, `${WRITES}    concurrency: $\${env:UNSET_1,4}`],
    [false, `${WRITES}    rate_limit: {}`],
    [false, `${WRITES}mode: fast`],
    [false, `${WRITES}other: 1`],
    [false, `${WRITES}dead_letter: { uses: sequence }`],
    [false, WRITES.replace('std.read', 'std.write')],
    [false, WRITES.replace(' }', ', threads: 2 }')],
    [false, step('uses: std.read')],
    [false, step('uses: unregistered')],
    [false, step('uses: cassandra.write')],
    [false, step('{ uses: filter, with: { expression: 1, language: sql } }')],
    [false, step('{ uses: remove_field, with: { fields: [{ feild: a }] } }')],
    [false, `${START}  []`],
    [false, 'steps: [{ uses: std.write }]'],
  ])('%s: the job %j', (isValid, job) => {
    expect([isJob(job), mistakesOf(job).length === 0]).toEqual([isValid, isValid]);
  });

  test.each(builtInBlocks)('on $name with no options, or an unknown one', ({ name, kind }) => {
    for (const rest of ['', ', with: null', ', with: {}', ', with: { unknown: 1 }']) {
      const use = `{ uses: ${name}${rest} }`;
      const job = kind === 'source' ? WRITES.replace('{ uses: std.read }', use) : step(use);
      expect(isJob(job), job).toBe(mistakesOf(job).length === 0);
    }
  });

  test.each([
    [true, 'type: redis, host: a, port: 6379'],
    [true, 'type: redis, host: a, port: "${env:UNSET_1,6379}", password: "${env:UNSET_1,123}"'],
    [true, 'type: postgresql, host: a, port: 5432, database: a, user: a'],
    [true, 'type: http, base_uri: "http://a", headers: { a: { expression: a, language: sql } }'],
    [false, 'type: redis, host: a, port: high'],
    [false, 'type: redis, port: 6379'],
    [false, 'type: http, base_uri: "http://a", header: {}'],
    [false, 'type: postgres'],
    [false, 'host: a'],
  ])('%s: the connection %s', (isValid, settings) => {
    const connections = `db: { ${settings} }`;
    const isLoaded = mistakesOf(withOptions('connection: db'), connections).length === 0;
    expect([isConnections(connections), isLoaded]).toEqual([isValid, isValid]);
  });
});

test('a connections file may be empty, or hold a type that no job can use', () => {
  expect(['', 'old: { type: oracle, host: a }'].map(isConnections)).toEqual([true, true]);
});
