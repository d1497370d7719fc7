import { expect, test } from 'vitest';
import { messageOf } from '../../../lib/base/errors.js';

test.each([
  ['an error', new Error('broken'), 'broken'],
  ['an error with only a code', Object.assign(new Error(), { code: 'EPIPE' }), 'EPIPE'],
  ['text', 'broken', 'broken'],
  ['null', null, 'null'],
  ['a symbol', Symbol('broken'), 'Symbol(broken)'],
  ['an object with words of its own', { toString: () => 'broken' }, 'broken'],
  ['a plain object', { password: 'sesame' }, 'an object was thrown'],
  ['an object with no prototype', Object.create(null), 'an object was thrown'],
])('%s is put in words', (_, thrown, words) => {
  expect(messageOf(thrown)).toBe(words);
});
