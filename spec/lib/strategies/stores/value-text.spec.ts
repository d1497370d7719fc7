// What a source has read must leave a store as it went in.
import { iterate, memoryState, pull, shard } from 'rx-sluice';
import { expect, it } from 'vitest';
import { ExactNumber } from '../../../../lib/base/exact-number.js';
import { originalJson, parsedFrom } from '../../../../lib/io/json/json-text.js';
import { toJson } from '../../../../lib/io/json/to-json.js';
import { isMarkedAsJson, markAsJson } from '../../../../lib/io/values/json-fields.js';
import { leftOutOf, markLeftOut } from '../../../../lib/io/values/left-out.js';
import { spelled } from '../../../../lib/io/values/time.js';
import { decodeState, encodeState } from '../../../../lib/strategies/stores/format.js';

const stored = (value) => decodeState('test', encodeState('test', value));

class Interval {
  days = 1;
}

function row() {
  const record = {
    at: spelled(new Date('2025-06-02T07:40:00.123Z'), '2025-06-02T07:40:00.123456Z'),
    day: spelled(new Date('2025-06-02T04:00:00Z'), '2025-06-02'),
    amount: new ExactNumber('0.12345678901234567890123'),
    bytes: Buffer.from('hi'),
    none: Buffer.alloc(0),
    document: parsedFrom({ price: 1.5 }, '{"price": 1.50}'),
    word: 'null',
    span: spelled(new Interval(), '1 day'),
  };
  markAsJson(record, 'word');
  return record;
}

function expectIntact(copy) {
  expect(toJson(copy)).toBe(toJson(row()));
  expect(toJson(copy)).toContain(
    '00.123456Z","day":"2025-06-02","amount":0.12345678901234567890123',
  );
  expect([String(copy.bytes), Buffer.isBuffer(copy.none)]).toEqual(['hi', true]);
  expect(originalJson(copy.document, toJson(copy.document))).toBe('{"price": 1.50}');
  expect(isMarkedAsJson({ ...copy }, 'word')).toBe(true);
}

async function resultsOf(pipeline) {
  const results = [];
  for await (const result of iterate(pipeline)) results.push(result);
  return results;
}

it("keeps a source's values in the state of shard", async () => {
  const previous = (record, { state }) => {
    const last = state.value;
    state.value = record;
    return last;
  };
  const state = memoryState({ maxKeys: 1 });
  const pipeline = pull([row(), row()]).pipe(shard(() => 1, previous, { state }));
  expectIntact((await resultsOf(pipeline))[1]);
});

it('keeps the fields that a change left out, as a mark that a spread does not copy', () => {
  const change = { id: 1 };
  markLeftOut(change, ['body']);
  const copy = stored(change);
  expect([leftOutOf(copy), leftOutOf({ ...copy })]).toEqual([['body'], undefined]);
});

it('keeps cycles and shared objects, however often it is stored', () => {
  const record = row();
  record.document.owner = record;
  const copy = stored(stored(new Map([[record.at, record]])));
  const [[key, value]] = copy;
  expect(value.document.owner).toBe(value);
  expect(key).toBe(value.at);
  expect(toJson(key)).toBe('"2025-06-02T07:40:00.123456Z"');
});

it('writes a Date that was changed as it is now', () => {
  const { at } = row();
  at.setUTCFullYear(2030);
  expect(toJson(stored(at))).toBe('"2030-06-02T07:40:00.123Z"');
});

it('writes other values as earlier releases did, and refuses the same ones', () => {
  const plain = { at: new Date(0), bytes: new Uint8Array([1]) };
  expect(encodeState('test', plain)).toBe(
    '1:[{"at":1,"bytes":2},["Date","1970-01-01T00:00:00.000Z"],["Uint8Array",3],["ArrayBuffer","AQ=="]]',
  );
  expect(() => stored(new Interval())).toThrow('cannot be stored');
  expect(() => stored({ own: { [Symbol('own')]: 1 } })).toThrow('state.value.own cannot be stored');
});

it('gives version 2 only to a value that a reader of version 1 could not open', () => {
  const values = [{ text: '["Exact",1]' }, Buffer.from('hi'), [new ExactNumber('0.1')], row()];
  expect(values.map((value) => encodeState('test', value)[0])).toEqual(['1', '2', '2', '2']);
});
