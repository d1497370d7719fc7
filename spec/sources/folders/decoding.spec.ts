import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { pull, run, sequential, sink } from 'rx-sluice';
import {
  deadLetterFile,
  linesOf,
  readCsv,
  readDeadLetters,
  readFiles,
  readJsonLines,
  readParquet,
  readStdin,
  readWith,
  toParquet,
} from 'rx-sluice/files';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod';
import { spelled, spellingOf } from '../../../lib/io/values/time.js';
import { all, send } from '../../support/files.js';
import { folder, memoryCheckpoint } from './support.js';

const Row = z.object({ id: z.coerce.number() });
const CSV = 'id,note\n1,"two\nlines"\nx,\n3,\n';

async function files() {
  const made = folder({ 'a.csv': CSV, 'a.jsonl': '{"id":1}\n\n{"id":"x"}\n{"id":3}\n' });
  const rows = ['1', 'x', '3'].map((id) => ({ id }));
  await send([rows], toParquet(made.at('a.parquet'), { rowGroupSize: 1 }));
  return made;
}

describe('decode', () => {
  const many = (path, options) => readFiles(path, { ...options, settleMs: 0 });
  it.each([
    ['readCsv', readCsv, 'a.csv', 'line 4', 'x,'],
    ['readJsonLines', readJsonLines, 'a.jsonl', 'line 3', '{"id":"x"}'],
    ['readParquet', readParquet, 'a.parquet', 'row 2', '{"id":"x"}'],
    ['readFiles', many, 'a.csv', 'line 4', 'x,'],
    ['readFiles', many, 'a.jsonl', 'line 3', '{"id":"x"}'],
    ['readFiles', many, 'a.parquet', 'row 2', '{"id":"x"}'],
  ])('of %s (%#) names the place of a bad row', async (kind, read, name, place, text) => {
    const file = (await files()).at(name);
    const message = `${file}, ${place}: decode refused this record: id: Invalid input: expected number, received NaN`;
    await expect(all(read(file, { decode: Row.parse }))).rejects.toThrow(message);

    const letters = [];
    const onError = (letter) => letters.push(letter);
    const records = await all(read(file, { decode: Row.parseAsync, onError }));
    expect(records).toEqual([{ id: 1 }, { id: 3 }]);
    const line = Number(place.split(' ')[1]);
    expect(letters.map(({ value }) => value)).toEqual([
      { ...(kind === 'readFiles' && { file }), line, text },
    ]);
    expect(letters[0].error).toMatchObject({ file, line, message, cause: expect.any(z.ZodError) });
  });

  it('of readStdin takes CSV too', async () => {
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([CSV]));
    const source = readStdin({ format: 'csv', decode: Row.parse });
    await expect(all(source)).rejects.toThrow('readStdin, line 4: decode refused');
  });

  it('of readWith counts the records of a codec', async () => {
    const source = readWith({ decode: linesOf }, ['1\n', '2\nx\n'], { decode: BigInt });
    await expect(all(source)).rejects.toThrow('readWith, row 3: decode refused');
  });

  it('may be mended between two runs, and meets no finished row again', async () => {
    const { at } = folder({ 'a.csv': 'id\n1\nx\n3\ny\n5\n' });
    const [checkpoint, seen] = [memoryCheckpoint(), []];
    const onError = ({ value, error }) => (value.text === 'x' ? undefined : Promise.reject(error));
    const read = (decode) =>
      run(
        readFiles(at('*'), { checkpoint, batchSize: 1, decode, onError }).pipe(
          sink(() => undefined),
        ),
      );
    await expect(read(Row.parse)).rejects.toThrow('line 5');
    await read(({ id }) => seen.push(id));
    expect(seen.slice(-2)).toEqual(['y', '5']);
    expect(seen.length).toBeLessThan(5);
  });
});

describe('readDeadLetters', () => {
  const fail = (name, path) =>
    sequential(() => Promise.reject(new RangeError('No.')), {
      name,
      onError: deadLetterFile(path),
    });

  it("gives a stage's letters with their values, and with a checkpoint each once", async () => {
    const { at } = folder();
    const path = at('letters.jsonl');
    await run(pull([{ id: 2n ** 60n }]).pipe(fail('a', path)));
    await run(pull(['text']).pipe(fail('b', path)));
    expect(await all(readDeadLetters(path, { settleMs: 0 }))).toMatchObject([
      { stage: 'a', value: { id: 2n ** 60n }, errorName: 'RangeError', errorMessage: 'No.' },
      { stage: 'b', value: 'text', attempts: 1 },
    ]);

    const seen = [];
    const options = {
      stage: 'b',
      settleMs: 0,
      checkpoint: at('done'),
      decode: ({ value }) => value,
    };
    const again = () =>
      run(readDeadLetters(path, options).pipe(sink((batch) => seen.push(...batch))));
    await again();
    await run(pull(['more']).pipe(fail('b', path)));
    await again();
    await again();
    expect(seen).toEqual(['text', 'more']);
  });

  it('gives back times, bytes, bigints and NaN, at any depth', async () => {
    const path = folder().at('letters.jsonl');
    const exact = spelled(new Date('1969-03-04T08:30:00.123Z'), '1969-03-04T09:30:00.123456');
    const text = { time: '2024-03-04T00:00:00.000Z', bytes: '\\x00' };
    const records = [
      { at: new Date(5), list: [{ body: Buffer.from([0, 255]) }, 7n, NaN], exact, text },
      Buffer.from('whole'),
    ];
    await run(pull(records).pipe(fail('a', path)));
    const values = (await all(readDeadLetters(path, { settleMs: 0 }))).map(({ value }) => value);
    expect(values).toEqual(records);
    expect(spellingOf(values[0].exact)).toBe('1969-03-04T09:30:00.123456');
  });

  it('leaves a value as it is if it was mended to another type, or removed', async () => {
    const types = [
      [['at'], 'time'],
      [['gone', 'body'], 'bytes'],
    ];
    const letter = { version: 1, stage: 'a', value: { at: 'never' }, types };
    const { at } = folder({ letters: `${JSON.stringify(letter)}\n` });
    const [{ value }] = await all(readDeadLetters(at('letters'), { settleMs: 0 }));
    expect(value).toEqual({ at: 'never' });
  });

  it('keeps the columns of a bad row, and takes a value that was mended as plain JSON', async () => {
    const { at, put } = folder({ 'a.csv': 'id;b\n1;2\n3\n' });
    await all(readFiles(at('*.csv'), { onError: deadLetterFile(at('letters')) }));
    const letter = JSON.parse(readFileSync(at('letters'), 'utf8'));
    expect(letter.layout).toEqual({ columns: ['id', 'b'], delimiter: ';' });
    put('letters', JSON.stringify({ ...letter, value: { id: 3 } }));
    expect(await all(readDeadLetters(at('letters')))).toMatchObject([{ value: { id: 3 } }]);
  });

  it.each([
    ['{"id":1}', 'this is no dead letter'],
    ['{"version":2,"stage":"a","value":"1"}', 'a newer one'],
    ['{"version":1,"stage":"a","value":"1","types":[1]}', 'types are damaged'],
    ['{"version":1,"stage":"a","value":"{"}', 'value is not JSON'],
  ])('refuses %s', async (line, problem) => {
    const { at } = folder({ letters: `${line}\n` });
    await expect(all(readDeadLetters(at('letters')))).rejects.toThrow(
      new RegExp(`line 1: .*${problem}`),
    );
  });
});
