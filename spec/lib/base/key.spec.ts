import { expect, it } from 'vitest';
import { placeOf } from '../../../lib/base/key.js';
import { upTo } from '../../support/flow.js';

it('keys hash to the places that other processes and releases rely on', () => {
  expect(['a', 'customer-17', 42, 'é'].map((key) => placeOf(key, 1000))).toEqual([
    775, 324, 37, 622,
  ]);
});

it('keys that count in steps are spread evenly', () => {
  const places = upTo(16_000).map((n) => placeOf(16 * n, 16));
  const shares = upTo(16).map((place) => places.filter((other) => other === place).length);
  expect(Math.min(...shares)).toBeGreaterThan(900);
});
