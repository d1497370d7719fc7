import fc from 'fast-check';
import { expect, it } from 'vitest';
import { flatLines } from '../../../../lib/io/codecs/json-lines/flat-lines.js';
import { markAsJson } from '../../../../lib/io/values/json-fields.js';

const expectNative = (records) => {
  const native = Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join(''));
  expect(Buffer.from(flatLines(records)).toString('hex')).toBe(native.toString('hex'));
};

it('writes each UTF-16 code unit as JSON.stringify does', () => {
  expectNative(Array.from({ length: 0x10000 }, (_, code) => ({ a: String.fromCharCode(code) })));
});

it('writes any flat records as JSON.stringify does', () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.constant('__proto__'));
  const number = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0);
  const value = fc.oneof(text, number, fc.boolean(), fc.constant(null));
  const record = fc.array(fc.tuple(text, value), { minLength: 1 }).map(Object.fromEntries);
  fc.assert(fc.property(fc.array(record), expectNative), { seed: 1 });
});

it('writes names that repeat, move and are missing', () => {
  const names = ['', 'a', 'ab', 'é"', '\n', 'longer'];
  const from = (first) => Object.fromEntries(names.slice(first).map((name) => [name, 1]));
  expectNative([2, 2, 0, 0, 5, 2].map(from));
});

it('has room for the longest fields, wherever they begin', () => {
  const longest = '\0'.repeat(4096);
  expectNative(Array.from({ length: 20 }, (_, at) => ({ a: 'x'.repeat(at), [longest]: longest })));
});

it('gives bytes that the next call leaves alone', () => {
  const first = flatLines([{ a: 1 }]);
  flatLines([{ b: 2 }]);
  expect(String(first)).toBe('{"a":1}\n');
});

it('declines any other record', () => {
  const marked = { a: null };
  markAsJson(marked, 'a');
  const values = [undefined, NaN, -0, 1n, new Date(0), [], {}, 'x'.repeat(4097)];
  const others = [null, 'a', ['a'], {}, Object.create({ a: 1 }), { toJSON: () => 1 }, marked];
  for (const record of [...others, ...values.map((a) => ({ a }))])
    expect(flatLines([{ a: 1 }, record])).toBeUndefined();
});
