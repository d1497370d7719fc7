// For each parser of text: what it takes, damaged with the marks that mean something to it.
import fc from 'fast-check';
import { ExactNumber } from '../../../lib/base/exact-number.js';
import { encodeState } from '../../../lib/strategies/stores/format.js';
import { asBytes, mutated, oneOf } from './bytes.js';
import { deepJson, JSON_TOKENS, oddValue } from './data.js';

const damaged = (samples, tokens) => mutated(oneOf(samples), tokens);

/** pg's own parsers come first. On longer damage, which no server sends, they are slow or overflow the stack. */
const LONGEST_FOR_PG = 1024;

/** By default as long as a header that Node takes. */
const short = (samples, tokens, most = 16_384) =>
  damaged(samples, tokens).map((all) => all.subarray(0, most));

const NUMBERS = [
  '0',
  '-12',
  '1.50',
  '.5',
  '1e400',
  '-1E-400',
  '9007199254740993',
  '0.1234567890123456789',
];
const NUMBER_TOKENS = ['0', '9', '.', 'e', '-', '+', '.0', 'e9'];

const TIMES = [
  ...['2024-02-29', '09:30:00.5', '2024-03-04T09:30:00.123456Z', '2024-03-04 23:59+05:30'],
  ...['-000044-03-15T24:00', '0044-03-15 12:00:00+00 BC', '2024/3/4 9:30', '20240304 093000'],
  ...['4 March 2024 9:30 pm', 'infinity'],
];
const TIME_TOKENS = ['0', '9', '6', ':', '-', '+', '.', 'T', 'Z', ' BC', ':00', '1999 ', 'jan'];

const RANGE = '["2024-03-04 09:30:00+02","2024-03-05 09:30:00+02")';
const ARRAYS = ['{1,NULL,3}', '{{"a\\"b",c},{"",d}}', '[0:1]={1,2}', '[1,[2,null]]'];
const ARRAY_TOKENS = ['{', '}', '"', '\\', '\\"', ',', '[', '(', ')', '[1:2]', 'NULL'];

/** By the number of the type. */
const SERVER_TEXTS = {
  20: ['9007199254740993'],
  114: ['{"a": 1.50, "b": [12345678901234567890]}'],
  199: ['{"{\\"a\\": 1}",null,NULL}'],
  600: ['(1,2)'],
  1009: ARRAYS.slice(0, 3),
  1016: ['{1,9007199254740993}'],
  1082: ['2024-02-29', '0044-03-15 BC'],
  1184: ['2024-03-04 09:30:00.123456+05:30', '12024-03-04 09:30:00+00', '-infinity'],
  1185: ['{"2024-03-04 09:30:00+02",NULL}'],
  1186: ['1 year 2 mons -3 days 04:05:06.7'],
  1231: ['{1.50,0.1234567890123456789}'],
  3910: [RANGE],
};

const json = oddValue.map((value) => JSON.stringify(value));
const stateful = fc.anything({
  withBigInt: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withSparseArray: true,
  withTypedArray: true,
  key: oneOf(['a', 'b']),
  maxDepth: 2,
});

const CHECKPOINTS = [
  '{"version":1,"read":"r","step":3,"files":{"a.csv":["v","1:2:3",true]}}',
  '{"version":1,"cursor":"1:[2]","given":["a"],"read":"r"}',
  `1:{"origin":"${'0'.repeat(16)}","position":"${'0'.repeat(16)}-${'0'.repeat(12)}","copied":[1]}`,
  'rx-sluice {"version":1,"tables":{"s.t":1}}',
];

const of = (bytes, rest = {}) => fc.record({ bytes, ...rest });

export const TEXTS = {
  json: of(
    fc.oneof(
      mutated(json, JSON_TOKENS),
      damaged(NUMBERS, NUMBER_TOKENS),
      damaged(
        [`{"a":"\\"1e999","b":[${NUMBERS.filter((one) => one !== '.5').join()}]}`],
        JSON_TOKENS,
      ),
      asBytes(deepJson),
    ),
  ),
  state: of(
    mutated(
      stateful.map((value) => encodeState('test', [value, new ExactNumber('1e400')])),
      [...JSON_TOKENS, '-7,4000000000,', '0', '"Exact",', '"Buffer",', '"Annotated",'],
    ),
  ),
  checkpoint: of(damaged(CHECKPOINTS, [...JSON_TOKENS, 'null']), { reader: fc.nat(3) }),
  link: of(
    short(
      [
        '</a?at=0>; rel="first", <http://api.test/a?at=2>; title="a, b"; rel="next last"',
        '<b>;rel=next',
      ],
      ['<', '>', ';', ',', '"', '\\', '; rel=', 'next', '[', '%', '//'],
    ),
  ),
  retryAfter: of(
    short(['120', '0.5', 'Sun, 06 Nov 2094 08:49:37 GMT', 'Sun Nov  6 08:49:37 1994'], TIME_TOKENS),
  ),
  traceparent: of(short([`00-${'a1'.repeat(16)}-${'b2'.repeat(8)}-01`], ['0', 'f', '-', 'F'])),
  contentType: of(short(['application/json; charset="utf-8"'], [';', '"', '=', 'charset', '+'])),
  time: of(damaged(TIMES, TIME_TOKENS)),
  numberColumn: of(damaged(NUMBERS, NUMBER_TOKENS), { column: fc.nat(3) }),
  sum: of(damaged(NUMBERS, NUMBER_TOKENS)),
  timeColumn: of(damaged([...TIMES, RANGE, '-1 year 2.5 s'], [...TIME_TOKENS, '[', '"', ',']), {
    column: fc.nat(9),
  }),
  arrayColumn: of(damaged(ARRAYS, ARRAY_TOKENS), { column: fc.nat(1) }),
  postgresValue: oneOf(Object.keys(SERVER_TEXTS)).chain((type) =>
    of(short(SERVER_TEXTS[type], [...ARRAY_TOKENS, ...TIME_TOKENS], LONGEST_FOR_PG), {
      type: fc.constant(Number(type)),
      form: oneOf(['client', 'plain']),
    }),
  ),
  bytea: of(damaged(['\\x', '\\x00ff10', '\\xDEADbeef', 'text'], ['\\', 'x', '0', 'g', ':', ' ']), {
    form: oneOf(['client', 'plain']),
  }),
  partition: of(
    damaged(
      ['a', '../up', '100%', '__HIVE_DEFAULT_PARTITION__'],
      ['/', '.', '%', '%2F', '=', '\\', '*', '\n'],
    ),
  ),
  glob: of(
    damaged(
      ['in/**/*.{csv,tsv}', 'day=[0-9]?/a'],
      ['*', '/', '{', '}', '[', ']', ',', '\\', '(', '..'],
    ).map(
      // No path is longer.
      (all) => all.subarray(0, 4096),
    ),
  ),
};
