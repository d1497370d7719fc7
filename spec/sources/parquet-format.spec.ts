// Files that are laid out by hand, as other writers make them and as damage leaves them.
import { gzipSync } from 'node:zlib';
import { readParquet } from 'rx-sluice/files';
import { describe, expect, it } from 'vitest';
import { all } from '../support/files.js';
import { endedBy, sized, thrift, withFooter } from '../support/parquet.js';

const [INT32, INT64, BINARY] = [1, 2, 6];
const [REQUIRED, OPTIONAL, REPEATED] = [0, 1, 2];
const MARKS = { UTF8: 0, MAP: 1, MAP_KEY_VALUE: 2, LIST: 3, DECIMAL: 5, MILLIS: 9, JSON: 19 };
const ENCODINGS = { PLAIN: 0, RLE: 3, BIT_PACKED: 4, DELTA: 5, PREFIXED: 7, DICTIONARY: 8 };
const CODECS = { SNAPPY: 1, GZIP: 2, LZO: 3, ZSTD: 6, LZ4_RAW: 7 };

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const ints = (...values) => Buffer.from(Int32Array.from(values).buffer);
const texts = (...values) => bytes(...values.map((value) => sized(Buffer.from(value))));
/** Each level is a run of its own. */
const levels = (...values) => sized(bytes(...values.map((level) => [2, level])));

const leaf = (field_4, field_1, field_3 = REQUIRED, mark?, more?) => ({
  field_1,
  field_3,
  field_4,
  field_6: MARKS[mark],
  ...more,
});
const group = (field_4, field_5, field_3 = REQUIRED, mark?) => ({
  field_3,
  field_4,
  field_5,
  field_6: MARKS[mark],
});

function page(
  count,
  body,
  { encoding = 'PLAIN', ofLevels = 'RLE', size = body.length, crc = undefined } = {},
) {
  const field_5 = {
    field_1: count,
    field_2: ENCODINGS[encoding],
    field_3: ENCODINGS[ofLevels],
    field_4: ENCODINGS[ofLevels],
  };
  return bytes(
    thrift({ field_1: 0, field_2: size, field_3: body.length, field_4: crc, field_5 }),
    body,
  );
}

const dictionary = (count, body, size = body.length) =>
  bytes(
    thrift({
      field_1: 2,
      field_2: size,
      field_3: body.length,
      field_7: { field_1: count, field_2: 0 },
    }),
    body,
  );

/** One row group. A chunk is its path, its count of values and its pages. */
function file(schema, rows, chunks, { codec = undefined, root = group('root', 1) } = {}) {
  const leaves = schema.filter(({ field_1 }) => field_1 !== undefined);
  let end = 4;
  const columns = chunks.map(([path, count, pages], at) => ({
    field_2: 0n,
    field_3: {
      ...{
        field_1: leaves[at].field_1,
        field_2: [0],
        field_3: path.split('/'),
        field_4: CODECS[codec] ?? 0,
      },
      ...{ field_5: BigInt(count), field_6: BigInt(pages.length), field_7: BigInt(pages.length) },
      field_9: BigInt((end += pages.length) - pages.length),
    },
  }));
  const groups = [{ field_1: columns, field_2: 0n, field_3: BigInt(rows) }];
  const footer = thrift({
    field_1: 1,
    field_2: [root, ...schema],
    field_3: BigInt(rows),
    field_4: groups,
  });
  return endedBy(bytes('PAR1', ...chunks.map(([, , pages]) => pages)), footer);
}

const flat = (element, rows, pages, options?) =>
  file([element], rows, [['v', rows, pages]], options);
const valuesOf = async (content) => (await all(readParquet([content]))).map(({ v }) => v);

const int = leaf('v', INT32);
const indexed = (count, runs) => page(count, bytes([1], runs), { encoding: 'DICTIONARY' });
/** One row, in which a repeated field has two entries. */
const twice = (body) => page(2, bytes(levels(0, 1), levels(1, 1), body));

describe('readParquet reads, as the format says', () => {
  it.each([
    [
      'a date with only its newer mark',
      flat(
        leaf('v', INT32, REQUIRED, undefined, { field_10: { field_6: {} } }),
        1,
        page(1, ints(1)),
      ),
      [new Date('1970-01-02')],
    ],
    [
      'times past any Date',
      flat(
        leaf('v', INT64, REQUIRED, 'MILLIS'),
        2,
        page(2, ints(-1, 2 ** 31 - 1, -2, 2 ** 31 - 1)),
      ),
      ['infinity', '+292278994-08-17T07:12:55.806Z'],
    ],
    [
      'INT96, which has no zone',
      flat(leaf('v', 3), 1, page(1, ints(1, 0, 2_440_589))),
      [new Date('1970-01-02')],
    ],
    [
      'a root that is called repeated',
      flat(int, 1, page(1, ints(7)), { root: group('root', 1, REPEATED) }),
      [7],
    ],
    [
      'a page with a checksum',
      flat(leaf('v', INT32), 1, page(1, ints(0), { crc: 0x2144df1c })),
      [0],
    ],
    [
      'an empty page in LZ4',
      flat(
        leaf('v', INT32, OPTIONAL),
        1,
        bytes(
          dictionary(0, bytes([0]), 0),
          page(1, bytes([0x70], levels(0), [1]), { encoding: 'DICTIONARY', size: 7 }),
        ),
        { codec: 'LZ4_RAW' },
      ),
      [null],
    ],
    [
      'Zstandard',
      flat(
        int,
        1,
        page(1, bytes([0x28, 0xb5, 0x2f, 0xfd, 0x20, 4, 0x21, 0, 0], ints(7)), { size: 4 }),
        { codec: 'ZSTD' },
      ),
      [7],
    ],
    [
      'an old list of structs',
      file(
        [
          group('v', 1, REQUIRED, 'LIST'),
          group('item', 2, REPEATED),
          leaf('a', INT32),
          leaf('b', INT32),
        ],
        1,
        [
          ['v/item/a', 2, twice(ints(1, 2))],
          ['v/item/b', 2, twice(ints(3, 4))],
        ],
      ),
      [
        [
          { a: 1, b: 3 },
          { a: 2, b: 4 },
        ],
      ],
    ],
    ...['array', 'v_tuple'].map((name) => [
      `an old list whose ${name} has one field`,
      file([group('v', 1, REQUIRED, 'LIST'), group(name, 1, REPEATED), leaf('a', INT32)], 1, [
        [`v/${name}/a`, 2, twice(ints(1, 2))],
      ]),
      [[{ a: 1 }, { a: 2 }]],
    ]),
    ...['MAP', 'MAP_KEY_VALUE'].map((mark) => [
      `a ${mark} with the key __proto__`,
      file(
        [
          group('v', 1, REQUIRED, mark),
          group('map', 2, REPEATED),
          leaf('k', BINARY, REQUIRED, 'UTF8'),
          leaf('x', INT32),
        ],
        1,
        [
          ['v/map/k', 2, twice(texts('__proto__', 'a'))],
          ['v/map/x', 2, twice(ints(1, 2))],
        ],
      ),
      [JSON.parse('{ "__proto__": 1, "a": 2 }')],
    ]),
    [
      'a map with no values, whose keys are decimals',
      file(
        [
          group('v', 1, REQUIRED, 'MAP'),
          group('map', 1, REPEATED),
          leaf('key', INT32, REQUIRED, 'DECIMAL', { field_7: 2 }),
        ],
        1,
        [['v/map/key', 2, twice(ints(150, 1))]],
      ),
      [{ '1.50': null, '0.01': null }],
    ],
    [
      'a struct with the fields __proto__, a.b and a',
      file(
        [
          group('v', 3),
          leaf('__proto__', INT32),
          leaf('a.b', INT32),
          group('a', 1),
          leaf('b', INT32),
        ],
        1,
        ['v/__proto__', 'v/a.b', 'v/a/b'].map((path, at) => [path, 1, page(1, ints(at))]),
      ),
      [JSON.parse('{ "__proto__": 0, "a.b": 1, "a": { "b": 2 } }')],
    ],
  ])('%s', async (_name, content, expected) => {
    expect(JSON.stringify(await valuesOf(content))).toBe(JSON.stringify(expected));
  });

  it('JSON from a dictionary, as an object for each row', async () => {
    const pages = bytes(dictionary(1, texts('{"a":1}')), indexed(2, [4, 0]));
    const [first, second] = await valuesOf(flat(leaf('v', BINARY, REQUIRED, 'JSON'), 2, pages));
    first.a = 2;
    expect(second).toEqual({ a: 1 });
  });
});

describe('readParquet refuses', () => {
  const one = flat(int, 1, page(1, ints(7)));
  const text = leaf('v', BINARY, REQUIRED, 'UTF8');
  const BILLION = [0x80, 0xa8, 0xd6, 0xb9, 0x07];
  const deltas = (first, step) => [0x80, 1, 4, 2, ...first, step, 0, 0, 0, 0];

  it.each([
    [
      'a wrong checksum',
      flat(int, 1, page(1, ints(1), { crc: 0x2144df1c })),
      'does not match its checksum',
    ],
    [
      'a run of a billion',
      flat(int, 1, bytes(dictionary(1, ints(7)), indexed(1, [...BILLION, 0]))),
      'a page is damaged',
    ],
    [
      'an index past the dictionary',
      flat(int, 1, bytes(dictionary(1, ints(7)), indexed(1, [2, 1]))),
      'its dictionary lacks',
    ],
    ['indexes with no dictionary', flat(int, 1, indexed(1, [2, 1])), 'lacks its dictionary'],
    [
      'a page that claims more values',
      flat(int, 1, page(2 ** 30, ints(7))),
      'more values than the footer',
    ],
    [
      'a page that claims 2 GB',
      flat(int, 1, page(1, ints(7), { size: 2 ** 31 - 1 }), { codec: 'SNAPPY' }),
      'raise maxRowGroupBytes',
    ],
    [
      'a page that unzips to more',
      flat(int, 1, page(1, gzipSync(Buffer.alloc(1e6)), { size: 4 }), { codec: 'GZIP' }),
      'its data is damaged',
    ],
    [
      'a short Snappy page',
      flat(int, 1, page(1, bytes([1, 0, 7]), { size: 4 }), { codec: 'SNAPPY' }),
      'not of the size',
    ],
    [
      'deltas in blocks of nothing',
      flat(int, 2, page(2, bytes([0, 0, 2, 0, 0]), { encoding: 'DELTA' })),
      'a page is damaged',
    ],
    [
      'a prefix of nothing',
      flat(text, 2, page(2, bytes(deltas(BILLION, 0), deltas([0], 0)), { encoding: 'PREFIXED' })),
      'a page is damaged',
    ],
    [
      'levels in the retired encoding',
      flat(
        leaf('v', INT32, OPTIONAL),
        1,
        page(1, bytes([0x80], ints(7)), { ofLevels: 'BIT_PACKED' }),
      ),
      'encoding that cannot be read',
    ],
    ['LZO', flat(int, 1, page(1, ints(7)), { codec: 'LZO' }), 'its codec is none of'],
    [
      'more values than rows',
      file([int], 1, [['v', 2, page(2, ints(1, 2))]]),
      'it has 2 rows, but the footer gives 1',
    ],
    ['a billion nulls', flat(int, 1e9, page(1, ints(7))), 'over 100,000,000 values'],
    ['text that is not UTF-8', flat(text, 1, page(1, texts([0xff]))), 'not UTF-8'],
    [
      'a chunk past the end',
      withFooter(one, (footer) => (footer.field_4[0].field_1[0].field_3.field_9 = 999n)),
      'outside the file',
    ],
  ])('%s, and names its column', async (_name, content, cause) => {
    await expect(valuesOf(content)).rejects.toThrow(
      new RegExp(`^readParquet: row group 1, column 'v': .*${cause}`),
    );
  });

  it.each([
    ['a group of -1 fields', file([group('v', -1), int], 0, []), 'footer is missing or broken'],
    ['an encrypted file', bytes(one.subarray(0, -4), 'PARE'), 'is encrypted'],
    [
      'two columns of one name',
      file([int, int], 0, [], { root: group('root', 2) }),
      "two columns are named 'v'",
    ],
    [
      'a huge scale',
      flat(leaf('v', INT32, REQUIRED, 'DECIMAL', { field_7: 2 ** 28 }), 1, page(1, ints(7))),
      'its scale',
    ],
    [
      'a deep schema',
      file([...Array(9999).fill(group('v', 1)), int], 0, []),
      'nested over 200 deep',
    ],
    [
      'lists that claim 30 million items',
      endedBy(bytes('PAR1'), bytes([0x19], ...Array(99).fill([0xf9, 0x80, 0x87, 0xa7, 0x0e]))),
      'footer is missing or broken',
    ],
  ])('%s', async (_name, content, cause) => {
    await expect(valuesOf(content)).rejects.toThrow(cause);
  });
});
