import fc from 'fast-check';
import { beforeAll, expect, it } from 'vitest';
import { compileExpression } from '../../../../lib/config/expressions/compile.js';
import { linearFinder } from '../../../../lib/config/expressions/python/linear-regex.js';

let replace;
beforeAll(async () => {
  const source = { language: 'jmespath', expression: 'regex_replace(text, pattern, by)' };
  const { one } = await compileExpression(source, {}, []);
  replace = (text, pattern, by = 'x') => one({ text, pattern, by });
});

const company = 'Müller Internationale Speditionsgesellschaft und Söhne Verwaltungs GmbH';

it.each([
  [`${company}.`, '^(\\w+\\s?)+$', `${company}.`],
  [company, '^(\\w+\\s?)+$', 'x'],
  [`${company}\n`, '^(\\w+\\s?)+$', 'x'],
  [`${'a'.repeat(99)}! b`, '(?i)\\b(A|a)+\\b$|b', `${'a'.repeat(99)}! x`],
  [`${'a,'.repeat(200)}`, '.*,.*,.*,.*,.*,.*;', 'a,'.repeat(200)],
  [`${' '.repeat(50_000)}a `, '\\s+$', `${' '.repeat(50_000)}ax`],
  ['ab ab cd', '(\\w+)(?: \\1)+', 'x cd'],
])('answers for a pattern that backtracks (%#)', (text, pattern, expected) => {
  expect(replace(text, pattern)).toBe(expected);
});

it('rejects the record where only backtracking will do, and goes on', () => {
  expect(() => replace(`${company}.`, '^(?=M)(\\w+\\s?)+$')).toThrow('takes too long');
  expect(replace(company, '^(?=M)(\\w+\\s?)+$')).toBe('x');
});

it('finds the same matches with either engine', () => {
  const atom = fc.constantFrom(
    ...String.raw`a é . \w \W \s \S \d \D [^a] [\w-] []a] [[] \. \u00e9 (a|ab) (?P<n>\d)`.split(
      ' ',
    ),
  );
  const piece = fc.oneof(
    {
      weight: 4,
      arbitrary: fc
        .tuple(atom, fc.constantFrom('', '+', '*', '??', '{,2}'))
        .map((parts) => parts.join('')),
    },
    fc.constantFrom('^', '$', '\\b', '\\Z', '|'),
  );
  const pattern = fc
    .tuple(
      fc.constantFrom('', '(?i)', '(?m)', '(?su)'),
      fc.uniqueArray(piece, { maxLength: 4, selector: (one) => one.slice(0, 4) }),
    )
    .map(([flags, pieces]) => flags + pieces.join(''));
  const text = fc.string({ unit: fc.constantFrom(...'aAbé1٣ .[\n\u00a0😀'), maxLength: 8 });
  fc.assert(
    fc.property(pattern, text, (source, subject) => {
      const matches = linearFinder(source)(subject);
      fc.pre(matches !== undefined);
      const marked = [...matches].reduceRight(
        (all, { index, groups: [found] }) =>
          `${all.slice(0, index)}<${found}>${all.slice(index + found.length)}`,
        subject,
      );
      expect(marked).toBe(replace(subject, source, '<\\g<0>>'));
    }),
    { seed: 1, numRuns: 500 },
  );
});
