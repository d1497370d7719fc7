import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ExactNumber } from '../../../../lib/base/exact-number.js';
import {
  decodeKey,
  decodeState,
  encodeKey,
  encodeState,
} from '../../../../lib/strategies/stores/format.js';

/** As a server gives it back. */
const sent = (text) => Buffer.from(text).toString();
const stored = (value) => decodeState('test', sent(encodeState('test', value)));
const text = fc.string({ unit: fc.nat(0xffff).map((code) => String.fromCharCode(code)) });

it('a state comes back as it was', () => {
  const values = [
    ...[text, fc.double(), fc.bigInt(), fc.boolean(), fc.constant(null), fc.date()],
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    fc.bigInt().map((digits) => new ExactNumber(`${digits}.1000000000000000001`)),
  ];
  const key = text.filter((name) => name !== '__proto__');
  fc.assert(
    fc.property(fc.anything({ values, key, withMap: true, withSet: true }), (state) => {
      expect(stored(state)).toStrictEqual(state);
    }),
  );
});

it('a key comes back as it was', () => {
  const zeroless = fc.double().filter((number) => !Object.is(number, -0));
  const keys = fc.oneof(text, zeroless, fc.bigInt(), fc.constantFrom(true, null, undefined));
  fc.assert(fc.property(keys, (key) => Object.is(decodeKey(sent(encodeKey('test', key))), key)));
});
