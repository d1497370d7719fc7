import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { project } from '../../../../support/jobs.js';
import { csvJob, sluice } from '../sluice.js';

const CHECK = `export default (record) => {
  if (record.id === '2') throw new Error('no such town', { cause: new Error('HTTP 404') });
  if (record.id === '3') console.log('two\\nlines');
  return record;
};`;

const people = (step = {}, files = {}) =>
  project({
    'jobs/people.dy.yaml': csvJob([
      { uses: 'module', id: 'check', with: { path: 'check.mjs' }, ...step },
    ]),
    'data/in.csv': 'id,password\n1,a\n2,sesame\n3,c\n',
    'check.mjs': CHECK,
    ...files,
  });

const objectsIn = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

it('logs one object a line, and each event once, with its fields and without its record', async () => {
  const dir = people({ retry: { attempts: 2, delay_ms: 1 } });
  const { code, stdout, stderr } = await sluice(dir, 'run jobs/people.dy.yaml --log-format json');
  expect([code, objectsIn(stdout).length]).toEqual([3, 2]);
  const lines = objectsIn(stderr);
  for (const { level, time, msg } of lines) {
    expect([typeof level, typeof msg, new Date(time).toISOString()]).toEqual([
      'string',
      'string',
      time,
    ]);
  }
  const error = 'no such town: HTTP 404';
  // A machine that stalls between the two attempts adds an outage.
  const told = lines.filter(({ msg, event }) => msg.includes('no such town') && event !== 'outage');
  expect(told).toMatchObject([
    { level: 'info', job: 'people', event: 'retry', stage: 'check', error, attempt: 1 },
    {
      level: 'warn',
      job: 'people',
      event: 'dead-letter',
      stage: 'check',
      error,
      record: expect.stringContaining("'2'"),
    },
  ]);
  expect(lines).toContainEqual(expect.objectContaining({ msg: 'two\nlines' }));
  expect(lines.slice(-2)).toMatchObject([
    { job: 'people', event: 'end', steps: [{ emitted: 3 }, { rejected: 1 }, { emitted: 2 }] },
    { job: 'people', level: 'critical', msg: expect.stringContaining('1 record was rejected') },
  ]);
  expect(stderr).not.toContain('sesame');
});

it('gives a mistake as JSON too', async () => {
  const { code, stderr } = await sluice(people(), '--log-format json run nobody');
  expect([code, objectsIn(stderr)]).toMatchObject([2, [{ level: 'critical' }]]);
});

it("gives a module's tracer the spans and its onEvent the events, and waits for its shutdown", async () => {
  const sdk = createRequire(import.meta.url).resolve('@opentelemetry/sdk-trace-base');
  const hooks = `const { BasicTracerProvider, BatchSpanProcessor } = require(${JSON.stringify(sdk)});
    const seen = [];
    const exporter = {
      export(spans, done) {
        seen.push(...spans.map((span) => span.name));
        done({ code: 0 });
      },
      shutdown: () => require('node:fs/promises').writeFile('seen.json', JSON.stringify(seen)),
    };
    const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
    module.exports = {
      tracer: provider.getTracer('test'),
      onEvent: ({ type, value }) => seen.push(type + ' ' + value.id),
      shutdown: () => provider.shutdown(),
    };`;
  const dir = people({}, { 'hooks.cjs': hooks });
  const { stderr } = await sluice(dir, 'run people --hooks hooks.cjs');
  expect(stderr).toContain('check: a record was rejected: no such town: HTTP 404');
  expect(JSON.parse(readFileSync(join(dir, 'seen.json'), 'utf8'))).toEqual(
    expect.arrayContaining(['dead-letter 2', 'files.read_csv', 'check', 'std.write']),
  );
});

it("runs the manual's hooks", async () => {
  const { stderr } = await sluice(
    people(),
    `run people --hooks ${resolve('docs/examples/jobs/hooks.js')}`,
  );
  expect(stderr).toContain("name: 'check'");
});

it.each([
  ['export const onevent = () => {};', 'hooks.mjs exports none of tracer, onEvent and shutdown.'],
  ['export const tracer = {};', 'tracer takes an OpenTelemetry tracer'],
  ['throw new Error("No collector.");', 'hooks.mjs failed to load: No collector.'],
])('refuses the hooks %s', async (text, message) => {
  const { code, stderr } = await sluice(
    people({}, { 'hooks.mjs': text }),
    'run people --hooks hooks.mjs',
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});
