import { describe, expect, it } from 'vitest';
import { compileTemplate } from '../../../../lib/config/expressions/jinja/compile.js';

const record = {
  name: ' ada LOVELACE ',
  n: 7,
  price: '1234.5',
  none_: null,
  tags: ['b', 'A', 'b'],
  empty: [],
  box: { w: 3, ok: true },
  pets: [
    { name: 'Rex', age: 7 },
    { name: 'Bo', age: 2 },
  ],
};
const render = (template, on = record) => compileTemplate(template)(on);

describe('templates', () => {
  it.each([
    ['{{ none_ }}|{{ gone }}|{{ box }}|{{ False }}\n\n', "None||{'w': 3, 'ok': True}|False\n"],
    ['{{ "<b>" }} {{ "<b>" | e }} {{ box.gone }}{{ none_.gone }}', '<b> &lt;b&gt; '],
    ['{{ 8 / 2 }} {{ -n // 2 }} {{ -n % 3 }} {{ 2 * n % 4 }} {{ n - 1 + 2.0 }}', '4.0 -4 2 2 8.0'],
    [
      '{{ 2 ** 64 }} {{ "-" * 3 ~ n ~ gone }} {{ tags + [1] }}',
      "18446744073709551616 ---7 ['b', 'A', 'b', 1]",
    ],
    [
      '{{ 1 < n <= 7 }} {{ n == "x" }} {{ "w" in box }} {{ "c" not in tags }}',
      'True False True True',
    ],
    ['{{ "a" if empty else "b" if n else "c" }} {{ empty or "none" }}', 'b none'],
    [
      '{{ tags[-1] }} {{ pets.0.name }} {{ name[1:4] }} {{ tags[::-1][:2] }}',
      "b Rex ada ['b', 'A']",
    ],
    ['{{ gone is defined or none_ is none }} {{ n is not divisibleby 2 }}', 'True True'],
    ['{% if empty %}a{% elif n is odd %}b{% else %}c{% endif %}', 'b'],
    [
      '{% for t in tags if t != "A" %}{{ loop.index }}{{ t }}{{ "," if not loop.last }}{% endfor %}',
      '1b,2b',
    ],
    ['{% for k, v in box.items() -%} {{ k }}={{ v }}; {%- endfor %}', 'w=3;ok=True;'],
    ['{% for x in gone %}a{% else %}b{% endfor %}{{ range(5, 0, -2) | join }}', 'b531'],
    ['{% set n = n + 1 %}{% for t in tags %}{% set n = 0 %}{% endfor %}{{ n }}', '8'],
    ['{% set a %}x{% endset %}{% filter upper %}{{ a }}{% endfilter %}{# no #}', 'X'],
    ['{{ 2 * [n] }} {{ n > true }} {{ none_ | select | list }}', '[7, 7] True []'],
    ['{% raw %}{{ n }}{% endraw %}', '{{ n }}'],
    ['{{ name | trim | title }} {{ name | length }} {{ n | replace(7, 8) }}', 'Ada Lovelace 14 8'],
    ['{{ gone | default("x") }} {{ none_ | d("x") }} {{ none_ | d("x", true) }}', 'x None x'],
    ['{{ price | int }} {{ n | float }} {{ name | int(-1) }} {{ -2 | abs }}', '1234 7.0 -1 2'],
    ['{{ 2.5 | round }} {{ 2.675 | round(2) }} {{ 2.1 | round(method="ceil") }}', '2.0 2.67 3.0'],
    ['{{ tags | unique | sort | join("/") }} {{ tags | max }} {{ tags | last }}', 'A/b b b'],
    [
      '{{ pets | sum(attribute="age") }} {{ pets | map(attribute="name") | map("upper") | list }}',
      "9 ['REX', 'BO']",
    ],
    [
      '{{ (pets | selectattr("age", "<", 5) | first).name }} {{ [0, 1] | select | list }}',
      'Bo [1]',
    ],
    ['{{ box | tojson }} {{ "a b/é" | urlencode }}', '{"ok": true, "w": 3} a%20b/%C3%A9'],
    ['{{ "one two three four" | truncate(12) }}|{{ "a\\nb" | indent(2) }}', 'one two...|a\n  b'],
    [
      '{{ "%05d|%-3s|%.2f%%" | format(-n, "a", 0.125) }} {{ "%s:%s" % (n, n) }}',
      '-0007|a  |0.12% 7:7',
    ],
    ['{{ "{:,.2f} {x:*^5}".format(price | float, x=n) }}', '1,234.50 **7**'],
    [
      '{{ name.strip().split(" ")[1].lower() }} {{ name.split(None, 1) }}',
      "lovelace ['ada', 'LOVELACE ']",
    ],
    [
      '{{ "-".join(tags) }} {{ price.zfill(8) }} {{ price.startswith(("9", "1")) }}',
      'b-A-b 001234.5 True',
    ],
    ['{{ box.get("h", 0) }} {{ box.get("h") }} {{ price.rstrip("5.") }}', '0 None 1234'],
  ])('renders %s', (template, expected) => {
    expect(render(template)).toBe(expected);
  });

  it('prints bigints, dates and bytes', () => {
    const values = { big: 2n ** 60n, at: new Date(0), bytes: Buffer.from([97, 255]) };
    expect(render('{{ big + 1 }} {{ at[:10] }} {{ bytes }}', values)).toBe(
      "1152921504606846977 1970-01-01 b'a\\xff'",
    );
  });

  it('finds nothing outside the record', () => {
    const names = [
      'process',
      'constructor',
      'range',
      'box.__proto__',
      'name["constructor"]',
      'tags.length',
    ];
    expect(render(names.map((name) => `{{ ${name} }}`).join(''))).toBe('');
    expect(render('{{ pets | join(attribute="constructor") }}')).toBe('');
    expect(render('{% set __proto__ = 1 %}{{ {"__proto__": __proto__} }}')).toBe(
      "{'__proto__': 1}",
    );
  });

  it.each([
    ['{{ gone.city }}', 'missing value'],
    ['{{ price + 1 }}', 'A number is needed, but this is a string'],
    ['{{ gone | int }}', 'missing value'],
    ['{{ gone[1:] }}', 'missing value'],
    ['{{ price % 2 }}', 'too many values'],
    ['{{ tags * 10 ** 6 }}', '1000000 items'],
    ['{{ n / 0 }}', 'Division by zero'],
    ['{{ n.upper() }}', 'A string is needed'],
    ['{{ tags | map("constructor") }}', "no filter 'constructor'"],
    ['{{ range(10 ** 12) }}', '1000000 steps'],
    [
      '{% for a in range(2000) %}{% for b in range(2000) %}{% endfor %}{% endfor %}',
      '1000000 steps',
    ],
    ['{{ name * 10 ** 9 }}', 'longer than the limit'],
    ['{{ n ** (10 ** 9) }}', 'bits'],
  ])('fails on the record for %s', (template, message) => {
    const compiled = compileTemplate(template);
    expect(() => compiled(record)).toThrow(message);
  });

  it.each([
    ['{% include "notes.txt" %}', "tag 'include'"],
    ['{% import "notes.txt" as a %}', "tag 'import'"],
    ['{% extends "notes.txt" %}', "tag 'extends'"],
    ['{% macro a() %}{% endmacro %}', "tag 'macro'"],
    ['{{ range.constructor("return 1")() }}', 'only function is range'],
    ['{{ name.constructor("a") }}', "no method 'constructor'"],
    ['{% set box.w = 1 %}', 'Only a plain name'],
    ['{{ name | uper }}', "Did you mean 'upper'?"],
    ['{{ name | round(digits=1) }}', "no argument 'digits'"],
    ['{{ name is nice }}', "no test 'nice'"],
    ['a\n{{ name name }}', 'line 2'],
    ['{% if n %}', 'endif'],
    ['{{ [1', 'ends too soon'],
    [`{{ ${'('.repeat(300)}1${')'.repeat(300)} }}`, '200 levels'],
    ['{% if n %}'.repeat(5000) + '{% endif %}'.repeat(5000), '200 levels'],
    ['a'.repeat(200_001), 'limit is 200000'],
  ])('refuses mistake %# at start', (template, message) => {
    expect(() => compileTemplate(template)).toThrow(message);
  });
});
