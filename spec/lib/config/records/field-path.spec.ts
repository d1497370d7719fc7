import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fieldPath } from '../../../../lib/config/records/field-path.js';

describe('fieldPath', () => {
  it('splits at dots that are not escaped', () => {
    expect(fieldPath('site.example\\.org.hits').keys).toEqual(['site', 'example.org', 'hits']);
  });

  it('gets what it set, removes it again, and never changes the record', () => {
    const key = fc.constantFrom('a', 'b', '__proto__', 'constructor', 'prototype', 'toString');
    fc.assert(
      fc.property(fc.array(key, { minLength: 1, maxLength: 4 }), fc.integer(), (keys, value) => {
        const path = fieldPath(keys.join('.'));
        const record = Object.freeze({ id: 1 });
        expect(path.get(record)).toBeUndefined();
        const changed = fieldPath('other').set(path.set(record, value), 2);
        expect(path.get(path.remove(changed))).toBeUndefined();
        expect(path.get(JSON.parse(JSON.stringify(changed)))).toBe(value);
        expect(Object.getPrototypeOf(changed)).toBe(Object.prototype);
      }),
      { seed: 1 },
    );
    expect(Object.keys(Object.prototype)).toEqual([]);
  });

  it.each([[null], ['text'], [[1]], [new Date(0)]])('cannot go through the parent %j', (box) => {
    expect(() => fieldPath('box.0').set({ box }, 1)).toThrow(/Cannot set 'box.0': 'box' is /);
    expect(fieldPath('box.0').get({ box })).toBeUndefined();
    expect(fieldPath('box.0').remove({ box })).toEqual({ box });
  });
});
