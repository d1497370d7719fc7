import { expect, test } from 'vitest';
import { redact } from '../../../lib/base/redact.js';
import { storable } from '../../../lib/base/storable.js';

test('redact hides a secret whole when it holds another, and passes over absent ones', () => {
  const secrets = ['open', undefined, '', 'open-sesame'];
  expect(redact('open-sesame, open, open', secrets)).toBe('***, ***, ***');
  expect(redact('say open', secrets, '$&')).toBe('say $&');
});

test('storable mends what a database would refuse, also where it cuts', () => {
  expect(storable('a\0b\ud800')).toBe('a\uFFFDb\uFFFD');
  expect(storable('abcd', 4)).toBe('abcd');
  expect(storable('ab😀e', 4)).toBe('ab\uFFFD…');
});
