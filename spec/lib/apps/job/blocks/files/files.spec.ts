import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { loadJob } from 'rx-sluice/job';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { prepareJob, project, runJob } from '../../../../../support/jobs.js';
import {
  dataFolder,
  deadLetter,
  linesIn,
  readWith,
  showId,
  textIn,
  use,
} from '../shared/helpers.js';

afterEach(() => vi.restoreAllMocks());

describe('files.read_jsonl', () => {
  test('reads objects and arrays of them, and rejects any other line alone', async () => {
    const content = '{"a":1}\n\n[{"a":2},{"a":9007199254740993}]\n{oops\n7\n{"a":4}';
    const ran = await readWith('files.read_jsonl', content, {}, deadLetter);
    expect(ran.written).toEqual([{ a: 1 }, { a: 2 }, { a: 9007199254740993n }, { a: 4 }]);
    expect(linesIn(ran, 'dead.jsonl').map(({ errorMessage }) => errorMessage)).toEqual([
      expect.stringContaining('line 4: this is not JSON'),
      expect.stringContaining('line 5: a record must be a JSON object, but got 7.'),
    ]);
  });
});

describe('std.read and std.write', () => {
  function standIn(input) {
    const printed = [];
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([input]));
    vi.spyOn(process.stdout, 'write').mockImplementation((bytes, done) => {
      printed.push(String(bytes));
      done();
    });
    return printed;
  }

  test('pass records through, without their ids', async () => {
    const printed = standIn('{"b":"é","__proto__":1,"__$$opcode":"c"}\n');
    const { written } = await runJob({ input: use('std.read'), steps: [use('std.write'), showId] });
    expect(printed.join('')).toBe('{"b":"é","__proto__":1,"__$$opcode":"c"}\n');
    expect(written[0].id).toMatch(/^[\da-f-]{36}$/);
  });

  test('std.write warns of an option that it does not know', async () => {
    standIn('');
    const { logs } = await runJob({ steps: [use('std.write', { pretty: true })] });
    expect(logs.filter((line) => line.includes('pretty'))).toEqual([
      "std.write has no option 'pretty', and ignores it.",
    ]);
  });
});

describe('file writers', () => {
  const write = (block, options, input, content = 'a\n0\n') =>
    runJob(
      { steps: [use(block, { file: 'out', ...options })], ...deadLetter },
      { input, files: { 'data/out': content } },
    );

  test.each([
    ['files.write_jsonl', {}, '{"a":1}\n'],
    ['files.write_jsonl', { append: true }, 'a\n0\n{"a":1}\n'],
    ['files.write_csv', {}, 'a\n1\n'],
    ['files.write_csv', { append: true }, 'a\n0\n1\n'],
    ['files.write_csv', { columns: ['b', 'a'], delimiter: ';' }, 'b;a\n;1\n'],
  ])('%s with %j leaves ids out of the file only', async (block, options, text) => {
    const input = [{ a: 1, __$$msg_id: '0' }];
    const ran = await write(block, options, input);
    expect(textIn(ran, 'out')).toBe(text);
    expect(ran.written).toEqual(input);
  });

  test('files.write_csv keeps a formula text, and rejects a record that does not fit', async () => {
    const ran = await write('files.write_csv', {}, [{ a: '=1+1' }, { b: 1, __$$msg_id: '1' }]);
    expect(textIn(ran, 'out')).toBe("a\n'=1+1\n");
    expect(linesIn(ran, 'dead.jsonl')).toMatchObject([{ value: '{"b":1,"__$$msg_id":"1"}' }]);
  });

  test.each(['files.write_jsonl', 'files.write_csv'])('%s adds dead letters', async (block) => {
    const job = { dead_letter: use(block, { file: 'dead' }) };
    const ran = await readWith('files.read_jsonl', 'first\nsecond\n', {}, job);
    await (
      await ran.job.start()
    ).done;
    const found = textIn(ran, 'dead').match(/first(?=\\?""?})|second(?=\\?""?})/g);
    expect(found).toEqual(['first', 'second', 'first', 'second']);
  });

  test('a folder that does not exist fails the start', async () => {
    const { job } = await prepareJob({ steps: [use('files.write_jsonl', { file: 'no/out' })] });
    await expect(job.start()).rejects.toThrow('its folder does not exist');
  });
});

describe.each(['files.read_csv', 'files.read_jsonl', 'parquet.read'])('%s', (block) => {
  test.each([
    ['missing', /missing: there is no such file\.$/],
    ['.', /data: this is a folder, not a file\.$/],
  ])("fails to start on %j, and leaves a writer's file alone", async (file, message) => {
    const steps = [use('files.write_jsonl', { file: 'out' })];
    const files = { 'data/out': 'kept' };
    const prepared = await prepareJob({ input: use(block, { file }), steps }, { files });
    await expect(prepared.job.start()).rejects.toThrow(message);
    expect(textIn(prepared, 'out')).toBe('kept');
  });
});

describe('a file that a job uses twice', () => {
  const input = use('files.read_jsonl', { file: 'in' });
  const writer = (file, append = false) => use('files.write_jsonl', { file, append });

  test.each([
    ['replaced', { input, steps: [writer('./in')] }],
    ['added to', { input, steps: [writer('in', true)] }],
    ['reached by a link', { input, steps: [use('parquet.write', { file: 'link' })] }],
    ['given dead letters', { input, steps: [writer('out')], dead_letter: writer('in') }],
  ])('is refused if it is read and %s', async (_, job) => {
    const dir = project({ 'jobs/test.dy.yaml': job, 'data/in': '{}' });
    symlinkSync('in', join(dir, 'data/link'));
    await expect(loadJob('test', { dir })).rejects.toThrow('files.read_jsonl reads this file too');
  });

  test('may be added to by two writers, but not replaced', async () => {
    const both = (append) => ({ steps: [writer('out', append), writer('out', true)] });
    await expect(prepareJob(both(false))).rejects.toThrow('writes this file too');
    const ran = await runJob(both(true), { input: [{ a: 1 }], files: dataFolder });
    expect(linesIn(ran, 'out')).toEqual([{ a: 1 }, { a: 1 }]);
  });
});

test('a preview writes no file', async () => {
  const steps = [use('files.write_jsonl', { file: 'out' })];
  const { job, dir } = await prepareJob({ steps }, { input: [{ a: 1 }], files: dataFolder });
  expect((await job.preview())[0].records).toEqual([{ a: 1 }]);
  expect(existsSync(join(dir, 'data/out'))).toBe(false);
});
