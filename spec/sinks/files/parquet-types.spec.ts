import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parquetMetadata } from 'hyparquet';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { run } from 'rx-sluice';
import { readParquet, toParquet } from 'rx-sluice/files';
import { map } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { toJson } from '../../../lib/io/json/to-json.js';
import { ExactNumber } from '../../../lib/base/exact-number.js';
import { isMarkedAsJson } from '../../../lib/io/values/json-fields.js';
import { momentText } from '../../../lib/io/values/time.js';
import { all, send } from '../../support/files.js';
import { withFooter } from '../../support/parquet.js';
import { tempDir, tempFile } from '../../support/temp-dir.js';

const newPath = () => join(tempDir(), 'a.parquet');
const schemaIn = (path) => parquetMetadata(new Uint8Array(readFileSync(path)).buffer).schema;
const valuesIn = async (path) => (await all(readParquet(path))).map(({ v }) => v);
/** JSON shows every digit of a time. */
const printed = async (path) => toJson(await valuesIn(path));

async function saved(type, values, options = {}) {
  const path = newPath();
  await send([values.map((v) => ({ v }))], toParquet(path, { columns: { v: type }, ...options }));
  return path;
}

/** A copy has the same types and values, and so has the file after its rows are added to it. */
async function expectKept(path) {
  const [copy, schema, values] = [newPath(), schemaIn(path), await valuesIn(path)];
  await run(readParquet(path).pipe(toParquet(copy)));
  expect([schemaIn(copy), await printed(copy)]).toEqual([schema, toJson(values)]);
  await run(readParquet(copy).pipe(toParquet(path, { append: true })));
  expect([schemaIn(path), await printed(path)]).toEqual([schema, toJson([...values, ...values])]);
}

const UUID = '123e4567-e89b-12d3-a456-426614174000';

describe('a Parquet column', () => {
  it.each([
    ['int8', [-128, 127], [128, 1.5, true]],
    ['uint16', [0, 65_535], [-1, 65_536]],
    ['uint32', [2 ** 32 - 1, 1], [2 ** 32]],
    ['int64', [-(2n ** 63n)], [2n ** 63n, 2 ** 60, '1.5']],
    ['uint64', [2n ** 64n - 1n, 0n], [-1n]],
    ['float', [0.5, NaN, -Infinity], [16_777_217, 0.123456789012, 1e39, 1e-50]],
    ['double', [...Array(40).fill(0), -0, 5e-324], [2n ** 60n + 1n, '0.1234567890123456789', ' ']],
    ['decimal(5,2)', ['-999.99', '0.00'], ['1000', 0.001, NaN, '1e999999999', '.']],
    ['decimal(38,10)', [`${'9'.repeat(28)}.${'9'.repeat(10)}`, '-0.0000000001'], ['1e28']],
    ['date', ['0001-01-01', '+5874897-12-31', 'infinity'], ['2023-02-29', new Date(1), 5]],
    ['time', ['09:30:00', '23:59:59.999999'], ['09:30:00.1234567', '2024-03-04']],
    ['time_ms', ['00:00:00.001'], ['00:00:00.0001']],
    ['timestamp', ['1969-12-31T23:59:59.999Z'], ['2024-03-04T09:30:00.0001Z', new Date(NaN)]],
    ['timestamp_us', ['2024-03-04T09:30:00.123456Z', '-infinity'], ['09:30:00']],
    ['local_timestamp', ['2024-03-10T02:30:00.123456', '+290000-01-01T00:00:00'], ['0000-00-00']],
    ['local_timestamp_ns', ['1969-12-31T23:59:59.999999999'], ['2263-01-01T00:00:00']],
    ['uuid', [UUID], ['123']],
    ['string', ['', '😀'], ['\ud800', 1]],
    ['bytes', [Uint8Array.of(0, 255), new Uint8Array()], [1]],
    ['json', [[], { id: 2n ** 70n, n: new ExactNumber('0.1234567890123456789') }], [new Map()]],
    ['list<list<date>>', [[['2024-03-04', null], [], null], []], [['2024-03-04'], {}]],
  ])('of %s keeps its values, and names itself for others', async (type, values, misfits) => {
    const errors = [];
    const onError = ({ error }) => errors.push(error.message);
    const path = await saved(type, [...values, ...misfits, null], { onError });
    expect(await printed(path)).toBe(toJson([...values, null]));
    expect(errors).toEqual(misfits.map(() => expect.stringContaining("'v'")));
    await expectKept(path);
  });

  it.each([
    ['int32', ['007', '1e3', 5n, ''], [7, 1000, 5, null]],
    ['boolean', ['TRUE', 'f', 1], [true, false, true]],
    ['double', ['0.1', 'NaN', 2n ** 60n], [0.1, NaN, 2 ** 60]],
    ['float', [0.1], [Math.fround(0.1)]],
    [
      'decimal(30,2)',
      [1.5, 7n, new ExactNumber('12345678901234567890.1')],
      ['1.50', '7.00', '12345678901234567890.10'],
    ],
    [
      'timestamp',
      ['2024-03-04 09:30+02', '2024-03-04'],
      ['2024-03-04T07:30:00Z', '2024-03-04T00:00:00Z'],
    ],
    ['local_timestamp', [new Date(1)], ['1970-01-01T00:00:00.001']],
    ['bytes', ['\\x00ff', 'a'], [Uint8Array.of(0, 255), Uint8Array.of(97)]],
    ['json', ['{"a": 1}', '"1"', 'word'], [{ a: 1 }, '1', 'word']],
    ['list<int64>', ['[1, "2"]'], [[1n, 2n]]],
  ])('of %s takes other spellings', async (type, given, expected) => {
    expect(await printed(await saved(type, given))).toBe(toJson(expected));
  });

  it('keeps any instant to the nanosecond', async () => {
    const counts = fc.sample(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), { seed: 1, numRuns: 500 });
    const times = counts.map((nanos) => momentText({ kind: 'instant', nanos }));
    expect(await printed(await saved('timestamp_ns', times))).toBe(toJson(times));
  });

  it("tells JSON's strings and null from text and no value", async () => {
    const path = await saved('json', ['"123"', 'null', null]);
    await expectKept(path);
    const rows = (await all(readParquet(path))).slice(3);
    expect(rows.map((row) => [row.v, isMarkedAsJson(row, 'v')])).toEqual([
      ['123', true],
      [null, true],
      [null, false],
    ]);
  });
});

describe('a type that columns has no name for', () => {
  const field = (name, type, more?) => ({ name, type, repetition_type: 'OPTIONAL', ...more });
  const fixed = (type_length, more?) =>
    field('v', 'FIXED_LEN_BYTE_ARRAY', { type_length, ...more });
  const fileOf = (elements, data, change: (footer) => unknown = () => undefined) => {
    const schema = [{ name: 'root', num_children: 1 }, ...elements];
    const bytes = parquetWriteBuffer({
      schema,
      columnData: [{ name: 'v', data }],
      statistics: false,
    });
    return tempFile('a.parquet', withFooter(Buffer.from(bytes), change));
  };
  const twelve = (...parts) => new Uint8Array(Uint32Array.from(parts).buffer);
  const asInt96 = (footer) => {
    Object.assign(footer.field_2[1], { field_1: 3 });
    footer.field_4[0].field_1[0].field_3.field_1 = 3;
  };
  const nested = [
    field('v', undefined, { num_children: 2 }),
    field('id', 'INT32', { repetition_type: 'REQUIRED' }),
    field('by', undefined, { num_children: 1, converted_type: 'MAP' }),
    { name: 'key_value', repetition_type: 'REPEATED', num_children: 2 },
    field('key', 'INT32', { repetition_type: 'REQUIRED', converted_type: 'DATE' }),
    field('value', 'INT64', { converted_type: 'TIME_MICROS' }),
  ];

  it.each([
    ['enum', [field('v', 'BYTE_ARRAY', { converted_type: 'ENUM' })], ['red'], ['red']],
    ['float16', [fixed(2, { logical_type: { type: 'FLOAT16' } })], [1.5, -65_504], [1.5, -65_504]],
    ['fixed bytes', [fixed(1)], [Uint8Array.of(255)], ['\\xff']],
    [
      'interval',
      [fixed(12, { converted_type: 'INTERVAL' })],
      [twelve(14, 2, 3004)],
      ['P14M2DT3.004S'],
    ],
    ['INT96', [fixed(12)], [twelve(1, 0, 5_373_484)], ['9999-12-31T00:00:00.000000001'], asInt96],
    [
      'a struct with a map',
      nested,
      [{ id: 1, by: [[1, 34_200_000_000n]] }, { id: 2, by: {} }, null],
      [{ id: 1, by: { '1970-01-02': '09:30:00' } }, { id: 2, by: {} }, null],
    ],
  ])('is read, copied and added to: %s', async (_, elements, data, expected, change?) => {
    const path = fileOf(elements, data, change);
    expect(await printed(path)).toBe(toJson(expected));
    await expectKept(path);
  });

  it("gives an integer only its older mark, since other programs refuse the library's newer", async () => {
    const logical_type = { type: 'INTEGER', bitWidth: 8, isSigned: false };
    const copy = newPath();
    await run(
      readParquet(fileOf([field('v', 'INT32', { logical_type })], [255])).pipe(toParquet(copy)),
    );
    expect(schemaIn(copy)[1]).toEqual(field('v', 'INT32', { converted_type: 'UINT_8' }));
  });

  it('is read with all its digits from a variant', async () => {
    const elements = [
      field('v', undefined, { num_children: 2 }),
      field('metadata', 'BYTE_ARRAY'),
      field('value', 'BYTE_ARRAY'),
    ];
    const long = (count) => new Uint8Array(BigInt64Array.of(count).buffer);
    const items = [
      [9 << 2, 2, ...long(123_456_789_012_345_678n)],
      [13 << 2, ...long(1n)],
    ];
    const value = Uint8Array.of(2, 2, 0, 1, 0, 10, 19, ...items.flat());
    const data = [{ metadata: Uint8Array.of(1, 2, 0, 1, 2, 97, 98), value }];
    const path = fileOf(
      elements,
      data,
      (footer) => (footer.field_2[1].field_10 = { field_16: {} }),
    );
    expect(await printed(path)).toBe(
      '[{"a":1234567890123456.78,"b":"1970-01-01T00:00:00.000001"}]',
    );
  });
});

describe('toParquet without columns', () => {
  it.each([
    ['int32', [1, 3], (v) => v / 1.5, [1 / 1.5, 2]],
    ['int32', [1, 2], (v) => (v === 1 ? '1' : '002'), ['1', '002']],
    ['date', ['2024-03-04', null], (v) => v ?? '0000-00-00', ['2024-03-04', '0000-00-00']],
    ['list<int8>', [[1], [2]], ([v]) => (v === 1 ? [v] : [[v]]), [[1], [[2]]]],
  ])("leaves the source's %s for values that do not fit", async (type, given, change, expected) => {
    const [source, path] = [readParquet(await saved(type, given), { batchSize: 1 }), newPath()];
    const changed = map((rows) => rows.map(({ v }) => ({ v: change(v) })));
    await run(source.pipe(changed, toParquet(path)));
    expect(await valuesIn(path)).toEqual(expected);
  });

  it("gives a column of nulls the source's type", async () => {
    await expectKept(await saved('int16', [null]));
  });

  it('takes a first value or a new field after many row groups, and changes no type then', async () => {
    const [path, bad] = [newPath(), []];
    const batches = [
      [{ n: 1n, v: null }],
      [{ n: 2n }],
      [{ v: true, more: 'x' }],
      [{ n: '4' }],
      [{ n: 0.5 }],
    ];
    await send(
      batches,
      toParquet(path, { rowGroupSize: 1, onError: ({ value }) => bad.push(value) }),
    );
    expect(await all(readParquet(path))).toEqual([
      { n: 1n, v: null, more: null },
      { n: 2n, v: null, more: null },
      { n: null, v: true, more: 'x' },
    ]);
    expect(bad).toEqual([{ n: '4' }, { n: 0.5 }]);
  });
});
