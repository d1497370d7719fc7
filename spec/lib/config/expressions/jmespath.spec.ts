import { afterEach, describe, expect, it, vi } from 'vitest';
import { Rejection } from '../../../../lib/config/records/record.js';
import { compile } from '../../../../lib/config/expressions/jmespath/compile.js';

const record = {
  city: 'são paulo',
  sizes: [10, 9, 100],
  pets: [
    { name: 'Rex', age: 7, toys: ['ball'] },
    { name: 'ada', age: 2, toys: ['rope', 'bone'] },
  ],
  box: { w: 3, h: null, d: 0 },
  big: 2n ** 60n + 1n,
  at: new Date('2024-05-17T09:30:00Z'),
};
const evaluate = (expression, on = record) => compile(expression).one(on);

afterEach(() => vi.useRealTimers());

describe('JMESPath', () => {
  it.each([
    ['pets[-1].toys[0]', 'rope'],
    ['pets[].toys[]', ['ball', 'rope', 'bone']],
    ['pets[?age > `3`].name | [0]', 'Rex'],
    ['box.*', [3, 0]],
    ['sizes[::-2]', [100, 10]],
    ['city[0:2]', null],
    ['nothing.[a, b]', null],
    ['nothing.{a: a}', null],
    ['[box.d || `1`, box.h || `1`, !(box.d), `[]` && `1`]', [0, 1, false, []]],
    ['[`true` == `1`, box == `{"d": 0, "h": null, "w": 3}`]', [false, true]],
    ["[city < 't', '😀' > '\uffff', box < `1`]", [true, true, null]],
    ["[`two words`, `a\\`b\\`c`, 'it\\'s', 'a\\\\b']", ['two words', 'a`b`c', "it's", 'a\\\\b']],
    [
      '[sort(sizes), sort(pets[].name)]',
      [
        [9, 10, 100],
        ['Rex', 'ada'],
      ],
    ],
    ['[max_by(pets, &name).age, min_by(pets, &age).age, max(sizes), min(`[]`)]', [2, 2, 100, null]],
    ['sort_by(pets, &age)[].name', ['ada', 'Rex']],
    ['map(&nothing, pets)', [null, null]],
    ['[sum(sizes), avg(`[1, 2]`), abs(`-2`), ceil(`-0.5`), floor(`1.5`)]', [119, 1.5, 2, 0, 1]],
    ["map(&to_number(@), ['', ' 12 ', '0x10', '1e2', 'ten'])", [null, 12, null, 100, null]],
    ['to_string([city, `1.5`])', '["s\\u00e3o paulo",1.5]'],
    ["[length('😀'), reverse('a😀'), contains(`[[1]]`, `[1]`)]", [1, '😀a', true]],
    ['merge(box, {w: city}).w', 'são paulo'],
    ['[not_null(box.h, box.d), type(big), type(at), to_array(`1`)]', [0, 'number', 'string', [1]]],
    ['[big > `1152921504606846976`, big == `1152921504606846977`]', [true, true]],
    ["sum([big, to_number('9007199254740993')])", 2n ** 60n + 2n ** 53n + 2n],
    ["[at > '2024', left(at, `10`)]", [true, '2024-05-17']],
  ])('evaluates %s', (expression, expected) => {
    expect(evaluate(expression)).toEqual(expected);
  });

  it.each([
    ['[upper(city), capitalize(city), lower(nothing)]', ['SÃO PAULO', 'São Paulo', null]],
    ["[left(city, `-6`), right('a😀', `1`), mid(city, `-5`, `2`)]", ['são', '😀', 'pa']],
    ["[replace(city, 'o', '$&'), split('a,,b')]", ['sã$& paul$&', ['a', '', 'b']]],
    ['concat([box, pets[0].toys, `false`])', "{'w': 3, 'h': None, 'd': 0}['ball']False"],
    ['concat([`0.00001`, `["it\'s\\n"]`])', '1e-05["it\'s\\n"]'],
    ['[in(`true`, `[1]`), in(box, [box]), in(`"x"`, `[1]`)]', [true, true, false]],
    ["hash(nothing, 'md5')", 'd41d8cd98f00b204e9800998ecf8427e'],
    ['hash(box) == hash(\'{"d":0,"h":null,"w":3}\')', true],
    ["length(hash(city, 'blake2b'))", 128],
    ['[length(uuid()), uuid() == uuid()]', [36, false]],
    ["json_parse('[9007199254740993]')", [9007199254740993n]],
    ["base64_decode('w6k=')", 'é'],
    ['from_entries(`[{"key": "a", "value": 1}, 5, {"key": null}, {"key": "a"}]`)', { a: null }],
    ['from_entries(to_entries(box)) == box', true],
    ["filter_entries(box, 'abs(value)')", { w: 3 }],
  ])('has the extra function in %s', (expression, expected) => {
    expect(evaluate(expression)).toEqual(expected);
  });

  it.each([
    ['héllo wörld', '\\b(\\w)(\\w*)', '\\2\\g<1>0', 'élloh0 örldw0'],
    ['aa ab', '(?P<x>a)(?P=x)', '<\\g<x>\\g<0>$1>', '<aaa$1> ab'],
    ['A-b_c', '(?i)[a\\-\\_]', '', 'bc'],
    ['a b_c!', '[\\W_]+', '-', 'a-b-c-'],
    ['a\nb\n', 'b$', '\\t', 'a\n\t\n'],
    ['a\nb', '(?m)^', '>', '>a\n>b'],
    ['{x]aaa', '{x]a{,2}', '', 'a'],
  ])('reads patterns as Python does: %j, %j', (text, pattern, by, expected) => {
    expect(evaluate('regex_replace(text, pattern, by)', { text, pattern, by })).toBe(expected);
  });

  it('rounds the time since a moment down', () => {
    vi.useFakeTimers({ now: new Date('2024-05-20T09:29:59.5Z') });
    expect(evaluate('time_delta_days(at)')).toBe(2);
    expect(evaluate("time_delta_seconds('2024-05-20 11:30:00+02:00')")).toBe(-1);
    expect(evaluate('time_delta_days(`86400`)')).toBe(19_862);
    const localMidnight = new Date(2024, 4, 1).getTime() / 1000;
    expect(evaluate("time_delta_seconds('2024-05-01')")).toBe(
      evaluate('time_delta_seconds(t)', { t: localMidnight }),
    );
  });

  it.each([
    ['city > `1`', 'Cannot order a string against a number'],
    ['upper(sizes[0])', 'upper() takes string or null as argument 1, but got a number'],
    ['sum(pets)', 'takes numbers'],
    ["split(city, '')", 'delimiter is empty'],
    ["time_delta_days('2023-02-30')", 'not an ISO time'],
    ['time_delta_days(city)', 'not an ISO time'],
    ["base64_decode('/w==')", 'not valid'],
  ])('rejects the record for %s', (expression, message) => {
    const [result] = compile(expression).all([record]);
    expect(result).toBeInstanceOf(Rejection);
    expect(result.error.message).toContain(message);
  });

  it.each([
    ['a && uper(b)', "Did you mean 'upper'?"],
    ['constructor(a)', 'no function constructor()'],
    ['left(a)', 'takes 2 arguments, but got 1'],
    ['split(a, b, c)', 'takes 1 or 2 arguments'],
    ['sort_by(a, b)', 'must start with &'],
    ["hash(a, 'crc')", "no algorithm 'crc'"],
    ["regex_replace(a, '(', '')", 'pattern is not valid'],
    ["regex_replace(a, 'b', '\\1')", 'group 1'],
    ["filter_entries(a, 'filter_entries(@, value)')", 'its own predicate'],
    ["a = 'b'", 'Compare with =='],
    ['a > 5', 'needs backticks'],
    ['first-name', 'needs double quotes'],
    ["a == 'b", 'never closed'],
    ['a.', 'ends too soon'],
    [`${'('.repeat(201)}a${')'.repeat(201)}`, '200 levels'],
    [`a${'.a'.repeat(201)}`, '200 levels'],
  ])('refuses mistake %# at start', (expression, message) => {
    expect(() => compile(expression)).toThrow(message);
  });

  it('takes the names of prototypes for plain fields', () => {
    const found = evaluate('[constructor, __proto__, box.toString, sizes.length, at.getTime]');
    expect(found).toEqual([null, null, null, null, null]);
    const made = evaluate('merge({__proto__: box}, `{"__proto__": {"a": 1}}`)');
    expect(JSON.stringify(made)).toBe('{"__proto__":{"a":1}}');
  });
});
