import fc from 'fast-check';
import Database from 'libsql';
import { describe, expect, it } from 'vitest';
import { compileTemplate } from '../../../../lib/config/expressions/jinja/compile.js';
import { compile as jmespath } from '../../../../lib/config/expressions/jmespath/compile.js';
import { compile as sql } from '../../../../lib/config/expressions/sql/compile.js';
import { ExactNumber } from '../../../../lib/base/exact-number.js';

const record = { age: '9', ten: '10', n: 20, nine: 9, zip: '09', blank: '', word: 'n/a' };

describe('text beside a number', () => {
  it.each([
    ['age > 20', 0],
    ['20 > age', 1],
    ['age < n', 1],
    ['age < nine + 1', 1],
    ["nine < '10'", 1],
    ['trim(age) >= -1e1 and age <= 9.0', 1],
    ['age = 9 and age is 9 and age is not distinct from nine and not age <> 9', 1],
    ['age between 1 and 10 and age not between 10 and n', 1],
    ["age in (8, 9) and nine in ('09') and age in (n, nine) and age not in (1)", 1],
    ["case age when 9 then 'yes' end || case nine when 'x' then 1 when zip then '!' end", 'yes!'],
    ['case when age > 20 then 1 else iif(age > 20, 2, 3) end', 3],
    ['max(age, 20) + min(ten, nine)', 29],
    ['nullif(age, 9)', null],
    ['(age, ten) = (9, 10) and (age, 1) < (10, 0) and (age, ten) in ((1, 2), (9, 10))', 1],
    ["age < ten and age > '10' and age <> zip and age not in (1, '09')", 1],
    ['blank > 20', null],
    ['blank = 0 or word = 0 or word in (0)', 0],
  ])('in SQL, %s', (expression, expected) => {
    expect(sql(expression).one(record)).toBe(expected);
  });

  it.each([
    ['[age > `20`, age < n, age == `9`, nine != age]', [false, true, true, false]],
    ['[in(age, `[9]`), contains([age], nine)]', [true, true]],
    ['[age > ten, age == zip, blank > `20`, word == `0`]', [false, false, null, false]],
  ])('in JMESPath, %s', (expression, expected) => {
    expect(jmespath(expression).one(record)).toEqual(expected);
  });

  it('in a template', () => {
    const render = compileTemplate(
      '{{ [age > 20, age == 9.0, age in [9], age is lt n, age == zip] }}',
    );
    expect(render(record)).toBe('[False, True, True, True, False]');
  });
});

describe('two fields of text', () => {
  const languages = {
    sql: (text, given) => sql(text).one(given) === 1,
    jmespath: (text, given) => jmespath(text).one(given),
    template: (text, given) => compileTemplate(`{{ ${text} }}`)(given) === 'True',
  };

  describe.each(Object.entries(languages))('in %s', (_, holds) => {
    it.each([
      ['9.50', '10.00'],
      ['-2', '-1'],
      ['99', '1e3'],
      ['123456789012345678901', '123456789012345678902'],
      ['2024-01-09', '2024-01-10'],
      ['10 Downing St', '9'],
    ])('%s comes before %s', (a, b) => {
      const answers = ['a < b', 'a <= b', 'a > b', 'a >= b'].map((text) => holds(text, { a, b }));
      expect(answers).toEqual([true, true, false, false]);
    });

    it('equality and a quoted literal go by the text', () => {
      const given = { a: '9.5', b: '9.50', day: '20240105' };
      const tests = ['a != b', 'a >= b', 'a <= b', "day < '2025'"];
      expect(tests.filter((text) => !holds(text, given))).toEqual([]);
    });
  });

  it.each([
    ['max(a, b)', '10.00'],
    ['min(c, b, a)', '9.50'],
    ['max(min(max(min(max(a, b), c), a), c), a)', '10.00'],
    ['min(a, c) < max(a, b)', 1],
    ['b between a and c', 1],
    ['(a, 1) < (b, 0)', 1],
    ['cast(a as text) > b', 1],
  ])('in SQL, %s', (expression, expected) => {
    expect(sql(expression).one({ a: '9.50', b: '10.00', c: '100' })).toBe(expected);
  });
});

it('SQL gives what SQLite does, where no text meets a number', () => {
  const database = new Database(':memory:');
  const operators = 'or,and,=,<>,is,is not,<,>=,&,<<,+,-,*,/,%,like,not glob,is distinct from';
  const { any } = fc.letrec((tie) => {
    const form = (count, write) => fc.tuple(...Array(count).fill(tie('any'))).map(write);
    const operator = fc.constantFrom(...operators.split(','));
    return {
      any: fc.oneof(
        { maxDepth: 3, depthSize: 'large' },
        fc.constantFrom('a', 'b', 'c', '0', '1', '2', 'null'),
        {
          weight: 6,
          arbitrary: fc.tuple(tie('any'), operator, tie('any')).map((all) => all.join(' ')),
        },
        ...['(@)', 'not @', '- @', '@ notnull', '@ is not null', 'cast(@ as int)', '@ is true'].map(
          (text) => form(1, ([x]) => text.replace('@', x)),
        ),
        form(3, ([x, y, z]) => `${x} between (${y}) and ${z}`),
        form(3, ([x, y, z]) => `${x} not in (${y}, ${z})`),
        form(3, ([x, y, z]) => `case ${x} when ${y} then ${z} else a end`),
        form(2, ([x, y]) => `nullif(${x}, max(${y}, b))`),
      ),
    };
  });
  fc.assert(
    fc.property(any, (expression) => {
      const query = `select ${expression} from (select 2 as a, -1 as b, null as c)`;
      const [[expected]] = database.prepare(query).raw().all();
      expect(sql(expression).one({ a: 2, b: -1 })).toBe(expected);
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe('an ExactNumber', () => {
  const digits = '0.1234567890123456789012';
  const exact = { x: new ExactNumber(digits), y: new ExactNumber(digits) };

  it.each([
    [jmespath, 'x'],
    [jmespath, 'max([to_number(x), `0`])'],
    [sql, 'x'],
    [sql, 'coalesce(gone, x, 0)'],
  ])('passes through unchanged (%#)', (compile, expression) => {
    expect(compile(expression).one(exact)).toBe(exact.x);
  });

  it('counts as a number, and prints its own digits', () => {
    const found = jmespath('[type(x), x == y, x >= y, x < `1`, to_string(x), concat([x])]');
    expect(found.one(exact)).toEqual(['number', true, true, true, digits, digits]);
    expect(sql('x > 0.1 and x < 1').one(exact)).toBe(1);
    const render = compileTemplate(
      '{{ x }} {{ [x] | tojson }} {{ x is number }} {{ (x * 100) | int }} {{ x | int }}',
    );
    expect(render(exact)).toBe(`${digits} [${digits}] True 12 0`);
  });
});
