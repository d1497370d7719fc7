import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseJson, parseJsonWithoutBigints } from '../../../../lib/io/json/parse-json.js';
import { toJson } from '../../../../lib/io/json/to-json.js';
import { ExactNumber } from '../../../../lib/base/exact-number.js';
import { spelled } from '../../../../lib/io/values/time.js';

describe('toJson', () => {
  it.each<[unknown, string]>([
    [spelled(new Date(0), '1970-01-01T00:00:00.000001'), '"1970-01-01T00:00:00.000001"'],
    [new Date(0), '"1970-01-01T00:00:00.000Z"'],
    [new ExactNumber('1e400'), '1e400'],
    [2n ** 64n, '18446744073709551616'],
    [Buffer.from([0, 255, 16]), '"\\\\x00ff10"'],
    [Uint8Array.of(9, 48).subarray(1), '"\\\\x30"'],
    [Float32Array.of(0.5, NaN), '[0.5,"NaN"]'],
    [-Infinity, '"-Infinity"'],
    [-0, '-0'],
    [new URL('http://localhost/'), '"http://localhost/"'],
  ])('writes %o as %s at any depth', (value, json) => {
    expect(toJson(value)).toBe(json);
    expect(toJson({ a: [{ b: value, c: undefined }] })).toBe(`{"a":[{"b":${json}}]}`);
  });

  it.each<[unknown, string]>([
    [new Map([[1, 2]]), 'an instance of Map'],
    [new Set([1]), 'an instance of Set'],
    [Promise.resolve(1), 'an instance of Promise'],
    [new Date(NaN), 'an invalid Date'],
    [() => 1, 'a function'],
  ])('refuses %o, and names its field', (value, what) => {
    expect(() => toJson({ a: [{ b: value }] })).toThrow(`The field 'a[0].b' is ${what}`);
  });

  it('refuses a cycle, but not an object that is there twice', () => {
    const shared: Record<string, unknown> = { n: 1n };
    expect(toJson([shared, shared])).toBe('[{"n":1},{"n":1}]');
    shared.self = shared;
    expect(() => toJson(shared)).toThrow("'self' is a circular reference");
  });

  it('writes any JSON value so that it is parsed to the same, on the slow path too', () => {
    fc.assert(
      fc.property(fc.jsonValue(), (value) => {
        expect(JSON.parse(toJson([value, 1n]))).toEqual([value, 1]);
      }),
    );
  });
});

describe('parseJson', () => {
  it.each(['0.1234567890123456789', '1e400', '-1E-400', '9007199254740993.0', '1.23456e-322'])(
    'keeps the digits of %s',
    (digits) => {
      const json = `{"n":[${digits}],"text":" ${digits}"}`;
      expect(parseJson(json)).toEqual({ n: [expect.any(ExactNumber)], text: ` ${digits}` });
      expect(toJson(parseJson(json))).toBe(json);
    },
  );

  it.each(['1.10', '0.30000000000000004', '1.500000000000000000000', '1e300', '0e999'])(
    'gives %s as a plain number',
    (digits) => {
      expect(parseJson(digits)).toBe(Number(digits));
    },
  );

  it('gives a long integer as a bigint, or on request as an ExactNumber', () => {
    expect(parseJson('-9007199254740993')).toBe(-9007199254740993n);
    expect(parseJsonWithoutBigints('-9007199254740993')).toBeInstanceOf(ExactNumber);
    expect(parseJsonWithoutBigints('10000000000000000')).toBe(1e16);
  });
});
