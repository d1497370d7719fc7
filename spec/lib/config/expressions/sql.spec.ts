import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Rejection } from '../../../../lib/config/records/record.js';
import { compile } from '../../../../lib/config/expressions/sql/compile.js';

const record = {
  n: 7,
  N: 100,
  price: '2.50',
  on: true,
  end: 'z',
  'a.b': 'dotted',
  a: { b: 'nested' },
  'it"s': 1,
  preço: 2,
  empty: null,
  list: [1],
  at: new Date('2024-05-17T09:30:00Z'),
  __$$msg_id: '4',
};

describe('SQL expressions', () => {
  it.each([
    ['n / 2 + N', 103],
    ['n\u00a0+\u2009preço', 9],
    ['n / 0', null],
    ['0.1 + 0.2', 0.1 + 0.2],
    ['price > 1000', 0],
    ['cast(price as real) * 2', 5],
    ['CAST(price AS DECIMAL(10, 2))', 2.5],
    ['cast(n as unsigned big int)', 7],
    ['on + true', 2],
    ["case end when 'z' then end else 'no' end", 'z'],
    ['case when n not between 1 and 5 and n not in (1, 2) then -n end', -7],
    ['empty is not distinct from missing and n notnull and not empty is not null', 1],
    ["end = 'Z' collate nocase and '5%' like '5!%' escape '!'", 1],
    ['`a.b` || [a\\.b] || "it""s" || preço || __$$msg_id', 'nesteddotted124'],
    ['`missing.b`', null],
    ['coalesce(constructor, __proto__, `a.toString`)', null],
    ["'n; -- ''n'' /*' -- n\n || /* ) */ n", "n; -- 'n' /*7"],
    ["date(at, '+1 month')", '2024-06-17'],
    ["json_array(n, 'x')", '[7,"x"]'],
    ["'{\"k\": 5}' ->> '$.k'", 5],
    ["x'00ff'", Buffer.from([0, 255])],
    ['-9223372036854775807 - 1', -(2n ** 63n)],
    ['-1e999', -Infinity],
  ])('evaluates %s', (expression, expected) => {
    expect(compile(expression).one(record)).toEqual(expected);
  });

  it('gives back every kind of value exactly', () => {
    const identity = compile('v');
    const value = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom(null, '', 'a\0b', '\ufeffa', '["real","1"]'),
      fc.maxSafeInteger(),
      fc.double({ noNaN: true }).map((number) => number + 0),
      fc.bigInt(2n ** 53n, 2n ** 63n - 1n),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    );
    fc.assert(
      fc.property(fc.array(value, { maxLength: 400, size: 'max' }), (values) => {
        expect(identity.all(values.map((v) => ({ v })))).toEqual(values);
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  it('rejects each bad record alone, and keeps the order of the others', () => {
    const expression = compile("id + json_extract(doc, '$')");
    const doc = fc.oneof({ weight: 30, arbitrary: fc.constant('1') }, fc.constantFrom('{', []));
    fc.assert(
      fc.property(fc.array(doc, { maxLength: 700, size: 'max' }), (docs) => {
        const results = expression.all(docs.map((doc, id) => ({ id, doc })));
        expect(results.map((result) => (result instanceof Rejection ? 'bad' : result))).toEqual(
          docs.map((doc, id) => (doc === '1' ? id + 1 : 'bad')),
        );
      }),
      { seed: 1, numRuns: 20 },
    );
  });

  it('evaluates an expression without fields for each record', () => {
    expect(new Set(compile('random()').all(Array(20).fill({}))).size).toBe(20);
  });

  it('takes more fields than a full statement could bind', () => {
    const names = Array.from({ length: 300 }, (_, index) => `f${index}`);
    const wide = Object.fromEntries(names.map((name) => [name, 1]));
    expect(compile(names.join('+')).all(Array(256).fill(wide))).toEqual(Array(256).fill(300));
  });

  it.each([
    ['list', "the field 'list': it is an array"],
    ['`empty.b`', 'its parent is null'],
    ['json(end)', 'malformed JSON'],
    ["cast(x'ff' as text)", 'not valid'],
    ['zeroblob(70000000)', 'longer than the limit'],
    ['length(randomblob(1e9))', 'longer than the limit'],
    ["length(printf('%.*c', 999999999, 'x'))", 'longer than the limit'],
    ["length(printf('%999999999d', 1))", 'longer than the limit'],
    [
      `length(${'replace('.repeat(4)}end${`, 'z', '${'z'.repeat(1000)}')`.repeat(4)})`,
      'longer than',
    ],
    ["instr(hex(zeroblob(9e4)), hex(zeroblob(4e4)) || '1')", 'too long to search'],
    ["hex(zeroblob(9e4)) like '%' || hex(zeroblob(2e4)) || '1'", 'too long to search'],
    ['end > 20', "no number cannot be ordered against a number. Look at 'end'"],
  ])('fails on the record for %s', (expression, message) => {
    expect(() => compile(expression).one(record)).toThrow(message);
  });

  it.each([
    ['1; pragma user_version', 'Unexpected ;'],
    ['1) from sqlite_master where (1', 'closes nothing'],
    ['1 from sqlite_master', 'Unexpected from'],
    ['(select 1)', 'cannot hold a query'],
    ['(with t as (values (1)) select 1)', 'Unexpected t'],
    ["n in 'sqlite_master'", 'list in parentheses'],
    ["readfile('notes.txt')", 'no function readfile()'],
    ["writefile('notes.txt', 1)", 'no function writefile()'],
    ["load_extension('x')", 'no function load_extension()'],
    ['"readfile"(\'notes.txt\')', 'no such function'],
    ["ReadFile /* */ ('notes.txt')", 'no function ReadFile()'],
    ["n collate readfile('notes.txt')", 'syntax error'],
    ['end = ‘z’', 'Unexpected ‘ (U+2018)'],
    ['n–1', 'U+2013'],
    ['n\u200b + 1', 'U+200B'],
    ['(with recursive t(x) as (select 1 union all select x from t) select 1)', 'Unexpected'],
    ['count(n)', 'no function count()'],
    ['max(n)', 'aggregate'],
    ['uper(n)', "Did you mean 'upper'?"],
    ['upper(n, n)', 'wrong number of arguments'],
    ['n, n', 'row value'],
    ['a.b', 'Quote a nested field'],
    ['n = ?', 'Unexpected ?'],
    ["'n", 'never closed'],
    ['n +', 'syntax error'],
  ])('refuses %s at start', (expression, message) => {
    expect(() => compile(expression)).toThrow(message);
  });
});
