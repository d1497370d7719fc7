import { expect, test } from 'vitest';
import { originalJson, parsedFrom } from '../../../../lib/io/json/json-text.js';
import { ExactNumber } from '../../../../lib/base/exact-number.js';
import { isMarkedAsJson, markAsJson } from '../../../../lib/io/values/json-fields.js';
import { spelled, spellingOf } from '../../../../lib/io/values/time.js';
import { fromBytes, toBytes } from '../../../../lib/strategies/pool/cloning.js';

const MICROS = '2024-03-10T02:30:00.123456Z';
const cloned = (value) => fromBytes(toBytes(value));

test('what a source has read arrives whole, at any depth', () => {
  const record = {
    word: null,
    deep: new Map([
      ['k', [spelled(new Date(MICROS), MICROS), new ExactNumber('0.1000000000000000001')]],
    ]),
    doc: parsedFrom({ a: 1.5 }, '{ "a": 1.50 }'),
    bytes: Buffer.from([0, 255]),
  };
  markAsJson(record, 'word');
  record.self = record;
  const copy = cloned(record);
  const [date, number] = copy.deep.get('k');
  expect(spellingOf(date)).toBe(MICROS);
  expect(number).toStrictEqual(new ExactNumber('0.1000000000000000001'));
  expect(isMarkedAsJson(copy, 'word')).toBe(true);
  expect(originalJson(copy.doc, '{"a":1.5}')).toBe('{ "a": 1.50 }');
  expect(copy.bytes).toStrictEqual(Buffer.from([0, 255]));
  expect(copy.self).toBe(copy);
});

test('a Date that was changed does not get its old spelling back', () => {
  const date = spelled(new Date(MICROS), MICROS);
  date.setUTCFullYear(2030);
  expect(spellingOf(cloned(date))).toBeUndefined();
});

class Money {
  readonly #cents = 100;

  get cents() {
    return this.#cents;
  }
}

test.each([
  ['URL', new URL('https://example.com/')],
  ['Money', new Money()],
])('a %s, which would arrive empty, is refused at any depth', (name, value) => {
  expect(() => toBytes({ deep: new Map([['k', [value]]]) })).toThrow(
    `An instance of ${name} has no public field`,
  );
});

test('empty built-in values pass, and so do the public fields of an instance', () => {
  const empty = [{}, [], new Map(), new Set(), new Date(0), /a/, new ArrayBuffer(0), new Error('')];
  expect(cloned([...empty, Buffer.alloc(0)])).toEqual([...empty, Buffer.alloc(0)]);
  expect(cloned([Object.create(null), Object.assign(new Money(), { unit: 'EUR' })])).toEqual([
    {},
    { unit: 'EUR' },
  ]);
});
