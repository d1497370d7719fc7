import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Scale } from '../../../lib/base/size.js';
import { upTo } from '../../support/flow.js';

const MB = 1_000_000;
const text = 'x'.repeat(MB);
const megabytes = (value, scale = new Scale()) => Math.round(scale.weigh(value) / MB);

it.each([
  ['text', text],
  ['bytes', Buffer.alloc(MB)],
  ['an ArrayBuffer', new ArrayBuffer(MB)],
  ['a nested field', { order: { notes: [{ text }] } }],
  ['a long array', upTo(10_000).map(() => ({ text: text.slice(0, 84) }))],
  ['a Map', new Map([['text', text]])],
  ['a Set', new Set([text])],
])('finds the megabyte in %s', (_what, value) => {
  expect(megabytes(value)).toBe(1);
});

it('counts once a large part that records share', () => {
  const [scale, table] = [new Scale(), { text }];
  expect(upTo(30).reduce((sum, id) => sum + megabytes({ id, table }, scale), 0)).toBe(1);
});

it('bears a cycle, a getter that fails and any other value', () => {
  const cycle = { text, next: [] };
  cycle.next.push(cycle, cycle);
  expect(megabytes(cycle)).toBeGreaterThanOrEqual(1);
  const failing = Object.defineProperty({}, 'a', { enumerable: true, get: () => JSON.parse('') });
  expect(new Scale().weigh(failing)).toBe(0);
  const anything = fc.anything({ withMap: true, withSet: true, withTypedArray: true });
  fc.assert(fc.property(anything, (value) => new Scale().weigh(value) > 0));
});

it('misses at most a dozen records when they turn large, and none after that', () => {
  fc.assert(
    fc.property(fc.nat(3000), (smallOnes) => {
      const scale = new Scale();
      for (let id = 0; id < smallOnes; id++) scale.weigh({ id });
      const weights = upTo(50).map(() => megabytes({ text }, scale));
      expect(weights.join('')).toMatch(/^0{0,12}1+$/);
      expect([{}, { text }, {}].map((record) => megabytes(record, scale))).toEqual([0, 1, 0]);
    }),
  );
});
