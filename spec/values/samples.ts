// Values of each type, as SQL of their own system: edges, and seeded random ones.
import fc from 'fast-check';

const RANDOM = 4;
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const hex = (bytes) => Buffer.from(bytes).toString('hex');
const some = (arbitrary) => fc.sample(arbitrary, RANDOM).map(String);
const digits = (most) => fc.stringMatching(new RegExp(`^[0-9]{1,${most}}$`));

const integers = (bits, isUnsigned = false) => {
  const min = isUnsigned ? 0n : -(2n ** BigInt(bits - 1));
  const max = min + 2n ** BigInt(bits) - 1n;
  const unsafe = bits === 64 ? ['9007199254740993'] : [];
  return [...new Set([String(min), String(max), '0', ...unsafe, ...some(fc.bigInt({ min, max }))])];
};
const decimals = (whole, scale) =>
  some(
    fc
      .tuple(fc.constantFrom('', '-'), digits(whole), digits(scale))
      .map(([sign, a, b]) => `${sign}${a}.${b}`),
  );
const finite = { noNaN: true, noDefaultInfinity: true };
const doubles = [
  '0.1',
  '1e21',
  '1.7976931348623157e308',
  '5e-324',
  '9007199254740992',
  ...some(fc.double(finite)),
];
const floats = ['0.1', '1234567', '16777216', '1.17549435e-38', ...some(fc.float(finite))];

const instants = (from, to) =>
  fc
    .sample(
      fc.tuple(
        fc.date({ min: new Date(from), max: new Date(to), noInvalidDate: true }),
        fc.nat(999),
      ),
      RANDOM,
    )
    .map(([date, micros]) =>
      date.toISOString().replace('T', ' ').replace('Z', String(micros).padStart(3, '0')),
    );
const days = instants('1000-01-01', '9999-12-31').map((text) => text.slice(0, 10));
const clocks = instants('2000-01-01', '2000-01-02').map((text) => text.slice(11));
/** In the zone of the tests' process, the first of these does not exist and the second comes twice. */
const timestamps = [
  '2024-03-10 02:30:00.123456',
  '2024-11-03 01:30:00',
  '2024-03-04 00:00:00',
  ...instants('1971-01-01', '2037-12-31'),
];

const texts = [
  ...[
    '',
    ' ',
    ' padded ',
    '007',
    '1e3',
    'null',
    'NULL',
    'true',
    '[]',
    '{"a": 1}',
    '2024-03-04',
    'NaN',
  ],
  ...[
    '+44 20 7946 0000',
    '@ann',
    '=1+1',
    "'=1+1",
    "it's",
    'a,b;c\t"d"',
    'one\r\ntwo\nthree',
    '\\x00ff',
    'back\\slash',
    'Köln 😀',
    '\uFEFFmark',
  ],
  ...fc.sample(fc.string({ unit: 'grapheme', maxLength: 8 }), RANDOM),
];
const bytes = [
  '',
  '00ff10',
  '5c783431',
  ...fc.sample(fc.uint8Array({ maxLength: 12 }), RANDOM).map(hex),
];
const jsons = [
  ...[
    '[]',
    '{}',
    '[1,2]',
    '"123"',
    '"text"',
    '""',
    '"[1]"',
    'null',
    'true',
    '7',
    '{"id":9007199254740993}',
  ],
  ...['{"pi":3.14159265358979323846}', '{"a":{"b":[null,"é"]}}', '{"__proto__":1}'],
  ...fc
    .sample(fc.array(fc.oneof(fc.integer(), fc.stringMatching(/^[a-z ]*$/), fc.boolean())), RANDOM)
    .map((value) => JSON.stringify(value)),
];
const LONG_NAME = 'a column with a long, "odd" name of sixty-three bytes, no more.';

const ofPostgres = {
  boolean: ['true', 'false'],
  smallint: integers(16),
  integer: integers(32),
  bigint: integers(64),
  real: [...floats, 'NaN', 'Infinity'],
  'double precision': [...doubles, 'NaN', 'Infinity', '-Infinity'],
  'numeric(30,10)': ['0', '19.5', ...decimals(20, 10)],
  numeric: ['1.50', '123456789012345678901234567890.123456789', 'NaN', ...decimals(25, 20)],
  money: ['12.34', '-92233720368547758.08'],
  text: texts,
  'varchar(20)': ['', 'trailing  ', 'Köln'],
  'char(5)': ['ab', 'abcde'],
  name: ['pg_class'],
  bytea: bytes.map((text) => `\\x${text}`),
  date: ['2024-03-04', '0001-01-01', '0044-03-15 BC', '12345-06-07', 'infinity', ...days],
  time: ['00:00:00', '09:30:00', '24:00:00', ...clocks],
  timetz: ['09:30:00+05:30', '23:59:59.999999-08'],
  timestamp: [...timestamps, '0044-03-15 12:00:00 BC', '294276-12-31 23:59:59.999999', '-infinity'],
  timestamptz: [...timestamps.map((text) => `${text}+00`), '1883-01-01 00:00:00+00', 'infinity'],
  interval: ['P0D', 'P1Y2M3DT4H5M6.000007S', 'P-1DT2H', 'PT-0.5S', 'PT2562047788H'],
  uuid: ['00000000-0000-0000-0000-000000000000', ...some(fc.uuid())],
  json: jsons,
  jsonb: jsons,
  jsonpath: ['$.a[*] ? (@ > 2)'],
  xml: ['<a b="1">x &amp; y</a>'],
  'bit(5)': ['00101'],
  varbit: ['', '0', '0001'],
  inet: ['192.0.2.1', '2001:db8::1/64'],
  cidr: ['192.0.2.0/24'],
  macaddr: ['08:00:2b:01:02:03'],
  macaddr8: ['08:00:2b:01:02:03:04:05'],
  point: ['(1.5,-2)', '(0.30000000000000004,1e+300)'],
  line: ['{1,2,3}'],
  lseg: ['[(0,0),(1,1)]'],
  box: ['(1,1),(0,0)'],
  path: ['[(0,0),(1,1)]', '((0,0),(1,1),(2,0))'],
  polygon: ['((0,0),(1,1),(2,0))'],
  circle: ['<(1,2),3.5>'],
  tsvector: ["'a':1 'b c':2A"],
  tsquery: ["'a' & !'b'"],
  oid: ['4294967295'],
  pg_lsn: ['16/B374D848'],
  int8range: ['empty', '[1,9007199254740993)', '(,5)'],
  numrange: ['[1.50,2.5]'],
  daterange: ['[2024-03-04,2024-04-03)'],
  tsrange: ['["2024-03-10 02:30:00.123456",)'],
  tstzrange: ['["2024-03-04 01:02:03.000004+00","2024-04-03 00:00:00+00")'],
  int4multirange: ['{}', '{[1,3),[5,7)}'],
  mood: ['sad', 'so, "so"'],
  positive: ['1', '9007199254740993'],
  pair: ['(1,"a b")', '(,)'],
  'integer[]': ['{}', '{1,NULL,3}', '{{1,2},{3,4}}', '[0:1]={7,8}'],
  'bigint[]': ['{9007199254740993,1}'],
  'numeric[]': ['{1.50,12345678901234567890.123}'],
  'double precision[]': ['{0.1,NaN,-Infinity}'],
  'boolean[]': ['{t,f,NULL}'],
  'text[]': ['{}', '{"",NULL,"NULL","a,b","c\\"d","e\\\\f","{}"}'],
  'bytea[]': ['{"\\\\x00ff",NULL}'],
  'date[]': ['{2024-03-04}'],
  'timestamp[]': ['{"2024-03-10 02:30:00.123456"}'],
  'timestamptz[]': ['{"2024-03-10 02:30:00.123456+00"}'],
  'interval[]': ['{P1DT0.000001S}'],
  'uuid[]': ['{00000000-0000-0000-0000-000000000001}'],
  'jsonb[]': ['{"{\\"a\\":1}","[1]"}'],
  'mood[]': ['{sad,sad}'],
  'box[]': ['{(1,1),(0,0);(2,2),(1,1)}'],
};

const mysqlText = (text) => `convert(x'${hex(text)}' using utf8mb4)`;
const shapes = (...texts) => texts.map((text) => `st_geomfromtext('${text}')`);

const ofMysql = {
  boolean: ['0', '1', '2'],
  tinyint: integers(8),
  'smallint unsigned': integers(16, true),
  mediumint: integers(24),
  int: integers(32),
  'int unsigned': integers(32, true),
  bigint: integers(64),
  'bigint unsigned': integers(64, true),
  float: floats,
  double: doubles.map((text) => (/e/.test(text) ? text : `${text}e0`)),
  'decimal(30,10)': ['0', '19.5', ...decimals(20, 10)],
  'decimal(65,30)': decimals(35, 30),
  'bit(1)': ["b'1'", "b'0'"],
  'bit(64)': ["x'ffffffffffffffff'", "b'101'"],
  text: [...texts, 'a\0b'].map(mysqlText),
  'varchar(20)': ['', 'trailing  ', 'Köln'].map(mysqlText),
  'char(5)': ["'ab'"],
  'varchar(9) character set latin1': [mysqlText('Köln')],
  blob: bytes.map((text) => `x'${text}'`),
  'binary(3)': ["x'00ff00'"],
  'varbinary(9)': ["x''", "x'00ff10'"],
  date: ['2024-03-04', '1000-01-01', '0000-00-00', '2024-00-00', ...days].map(quoted),
  'time(6)': ['09:30:00', '-838:59:59', '100:00:00.000001', ...clocks].map(quoted),
  'datetime(6)': [...timestamps, '9999-12-31 23:59:59.999999', '0000-00-00 00:00:00'].map(quoted),
  datetime: ["'2024-03-10 02:30:00'"],
  'timestamp(6) null': [...timestamps, '0000-00-00 00:00:00'].map(quoted),
  year: ['1901', '2155', '0'],
  "enum('sad','2','1')": ["'sad'", "'1'"],
  "set('a','b','c')": ["''", "'a,c'"],
  json: jsons.map(mysqlText),
  point: shapes('point(1.5 -2)'),
  geometry: [
    ...shapes(
      'linestring(0 0,1 1)',
      'polygon((0 0,1 1,2 0,0 0))',
      'multipoint(0 0,1 1)',
      'geometrycollection(point(1 2))',
    ),
    "st_geomfromtext('point(1 2)', 4326)",
  ],
};

const ofSqlite = {
  integer: integers(64),
  real: [...doubles, '1e999'],
  text: [...texts, 'a\0b'].map((text) => `cast(x'${hex(text)}' as text)`),
  blob: bytes.map((text) => `x'${text}'`),
  numeric: ['7', '1.5', '9007199254740993'],
  boolean: ['0', '1'],
  datetime: ["'2024-03-10 02:30:00.123456'"],
  json: [`'{"a": [1, 2]}'`],
};

const named = (types) =>
  Object.entries(types).map(([type, values], at) => ({
    type,
    values,
    name: at === 0 ? LONG_NAME : `c${at}`,
  }));

export const POSTGRES_TYPES = `
  create type mood as enum ('sad', 'so, "so"');
  create domain positive as bigint check (value > 0);
  create type pair as (n integer, label text)`;

/** Each column has a `type`, a `name` and `values`. */
export const columnsOf = {
  postgres: named(ofPostgres).map((column) => ({ ...column, values: column.values.map(quoted) })),
  mysql: named(ofMysql),
  mariadb: named({
    ...ofMysql,
    uuid: some(fc.uuid({ version: 4 })).map(quoted),
    inet6: ["'2001:db8::1'"],
  }),
  sqlite: named(ofSqlite),
};
