import { describe, expect, it } from 'vitest';
import { compileTemplate } from '../../../../lib/config/expressions/jinja/compile.js';
import { compile } from '../../../../lib/config/expressions/jmespath/compile.js';

const TOO_MUCH = 'more than 5,000,000 steps';
const render = (template, record = { a: 'a"' }) => compileTemplate(template)(record);

describe('the work for one record', () => {
  it.each([
    '[@,@]',
    '{a:@,b:@}',
    '[@,@][]',
    'to_string([@])',
    `regex_replace(@,'','${'a'.repeat(99)}')`,
  ])('is bounded when JMESPath repeats %s', (doubling) => {
    const { one } = compile(`a${`|${doubling}`.repeat(60)}`);
    expect(() => one({ a: 'a"' })).toThrow(/5,000,000 steps|longer than the limit/);
  });

  it.each([
    `${'{% set a = [a, a] %}'.repeat(60)}{{ a }}`,
    '{{ ([[1] * 1000] * 1000000) | tojson }}',
    '{{ ("&" * 30000000) | e }}',
    '{{ ("a" * 30000000) | list }}',
    '{% for i in range(99999) %}{% set a = "a" * 60000000 %}{% endfor %}',
  ])('is bounded in a template (%#)', (template) => {
    expect(() => render(template)).toThrow(TOO_MUCH);
  });

  it('does not pass for a false predicate', () => {
    const { one } = compile(`filter_entries(@, 'value${'|[@,@]'.repeat(60)}')`);
    expect(() => one({ a: 1 })).toThrow(TOO_MUCH);
  });

  it('is counted anew for each, and allows a large one', () => {
    const record = { rows: Array(500_000).fill({ a: 1 }), text: 'a'.repeat(16e6) };
    const { all } = compile('{ total: sum(rows[*].a), start: left(upper(text), `2`) }');
    expect(all([record, record])).toEqual(Array(2).fill({ total: 500_000, start: 'AA' }));
  });

  it('makes no value too deep to print', () => {
    expect(() => render(`${'{% set a = [a] %}'.repeat(5000)}{{ a }}`)).toThrow('500 levels deep');
  });
});

describe('odd values in a template', () => {
  const record = { never: new Date(NaN), nan: NaN, torn: '\ud800', odd: { toString: 1 } };

  it.each([
    ['{{ never }} {{ [never] }}', 'None [None]'],
    ['{{ 2.5 | round(400) }} {{ 2.5 | round(-400) }}', '2.5 0.0'],
    ['{{ torn | urlencode }}', '%EF%BF%BD'],
    ['{{ {odd: 1} | length }}', '1'],
  ])('give a result for %s', (template, expected) => {
    expect(render(template, record)).toBe(expected);
  });

  it('are refused in words', () => {
    expect(() => render('{{ "%d" | format(nan) }}', record)).toThrow('Only a finite number');
  });
});
