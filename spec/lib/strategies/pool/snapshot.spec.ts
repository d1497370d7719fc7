import { deserialize, serialize } from 'node:v8';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromBytes } from '../../../../lib/strategies/pool/cloning.js';
import { snapshotOf } from '../../../../lib/strategies/pool/snapshot.js';

const clone = (value) => deserialize(serialize(value));

function arrived(snapshot) {
  const sent = clone(snapshot);
  if (sent instanceof Uint8Array) return fromBytes(sent);
  return Array.isArray(sent) ? sent[0] : sent;
}

test('a result arrives as a clone of it would', () => {
  const anything = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withNullPrototype: true,
    withSparseArray: true,
    withTypedArray: true,
  });
  fc.assert(
    fc.property(anything, (value) => {
      expect(arrived(snapshotOf(value))).toEqual(clone(value));
    }),
  );
});

test('later changes do not reach it', () => {
  const result = { list: [{ n: 1 }] };
  const snapshot = snapshotOf(result);
  result.list[0].n = 2;
  expect(arrived(snapshot)).toEqual({ list: [{ n: 1 }] });
});

test('cycles, the fields of an array and a field named __proto__ stay', () => {
  const ring = {};
  ring.next = ring;
  const copy = arrived(snapshotOf(ring));
  expect(copy.next).toBe(copy);
  expect(arrived(snapshotOf(/b/.exec('ab'))).index).toBe(1);
  const json = '{"__proto__":{"n":1}}';
  expect(JSON.stringify(arrived(snapshotOf(JSON.parse(json))))).toBe(json);
});

test.each([Symbol(), () => 1, { deep: [() => 1] }, [Symbol()]])('%o is refused', (value) => {
  expect(() => snapshotOf(value)).toThrow('could not be cloned');
});
