import { expect, test } from 'vitest';
import { sliceFrom } from '../../../../lib/systems/redis/entries.js';

test('each entry has its own names and flaws, whatever the one before it had', () => {
  const given = [
    ['ab', '1', 'c', '2'],
    ['ac', '3'],
    ['é', '4'],
    [[0xe9], '5'],
    [[0xe9], '6'],
    ['\\xe9', '7'],
    ['a', [0xff]],
    ['a', '\uFFFD'],
  ].map((pairs) => pairs.map((part) => Buffer.from(part)));
  const reply = given.map((pairs, at) => [Buffer.from(`1-${at}`), pairs]);
  const { entries, flaws, bytes } = sliceFrom('s', reply);
  expect(entries.map((entry) => [entry.fields, flaws.get(entry)?.code])).toEqual([
    [{ ab: '1', c: '2' }, undefined],
    [{ ac: '3' }, undefined],
    [{ é: '4' }, undefined],
    [{ '\\xe9': '5' }, 'NOT_UTF8'],
    [{ '\\xe9': '6' }, 'NOT_UTF8'],
    [{ '\\xe9': '7' }, undefined],
    [{ a: '\\xff' }, 'NOT_UTF8'],
    [{ a: '\uFFFD' }, undefined],
  ]);
  expect(bytes).toBe(Buffer.concat(given.flat()).length);
});
