import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toPayload } from '../../../../../lib/apps/workflow/model/payload.js';

const payload = (value, maxBytes = 1_000_000) => toPayload(value, 'The input', maxBytes);
const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 1);
const refusal = (code, words) =>
  expect.objectContaining({ code, message: expect.stringContaining(words) });

test('any JSON is taken at exactly its size, and refused a byte below', () => {
  const property = fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
    const text = JSON.stringify(value);
    const bytes = Buffer.byteLength(text);
    expect(payload(value, bytes)).toEqual({ json: JSON.parse(text), text, bytes });
    expect(() => payload(value, bytes - 1)).toThrow(refusal('too-large', 'The input is over'));
  });
  fc.assert(property);
});

test.each([
  [undefined, 'null'],
  [{ a: undefined, b: [undefined], c: new Array(1) }, '{"b":[null],"c":[null]}'],
  [{ at: new Date(0) }, '{"at":"1970-01-01T00:00:00.000Z"}'],
  [JSON.parse('{"__proto__":{"a":1}}'), '{"__proto__":{"a":1}}'],
  ['\0\ud800', '"\\u0000\\ud800"'],
  [runInNewContext('({ a: [1] })'), '{"a":[1]}'],
  [-0, '0'],
])('%j becomes %s', (value, text) => {
  expect(payload(value)).toMatchObject({ text, json: JSON.parse(text) });
});

test.each([
  [NaN, 'The input is NaN'],
  [{ rows: [{ id: 1n }] }, "has a bigint at 'rows.0.id'"],
  [{ f: () => 1 }, "has a function at 'f'"],
  [{ seen: new Set() }, "has an instance of Set at 'seen'"],
  [[Buffer.from('a')], "has an instance of Buffer at '0'"],
  [new Date(NaN), 'is an invalid Date'],
])('what JSON would change is refused: %#', (value, words) => {
  expect(() => payload(value)).toThrow(refusal('invalid', words));
});

test('it is a snapshot', () => {
  const value = { list: [1] };
  const { json } = payload(value);
  value.list.push(2);
  expect(json).toEqual({ list: [1] });
});

test('a cycle is refused, and a part that is only shared is not', () => {
  const shared = {};
  expect(payload([shared, shared]).text).toBe('[{},{}]');
  shared.self = [shared];
  expect(() => payload(shared)).toThrow(refusal('invalid', "a circular reference at 'self.0'"));
});

test('nesting stops at 200', () => {
  expect(payload(nested(200)).bytes).toBe(401);
  for (const depth of [201, 100_000]) {
    expect(() => payload(nested(depth))).toThrow(refusal('too-large', 'nested over 200 deep'));
  }
});

test('a small value that would be huge as JSON is refused before it is written out', () => {
  const doubled = Array.from({ length: 100 }).reduce((half) => [half, half], 1);
  for (const value of [doubled, new Array(2 ** 31)]) {
    expect(() => payload(value, 10_000)).toThrow(refusal('too-large', '10,000 bytes'));
  }
});
