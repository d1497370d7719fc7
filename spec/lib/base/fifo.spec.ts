import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Fifo } from '../../../lib/base/fifo.js';

it('a Fifo behaves as an array does, however it wraps and grows', () => {
  const steps = fc.array(fc.constantFrom('push', 'push', 'shift'), { size: 'medium' });
  fc.assert(
    fc.property(steps, (methods) => {
      const [fifo, array] = [new Fifo(), []];
      for (const [index, method] of methods.entries()) {
        if (method === 'shift') expect(fifo.shift()).toBe(array.shift());
        else fifo.push(array[array.push({ index }) - 1]);
        expect([[...fifo], fifo.size, fifo.first]).toEqual([array, array.length, array[0]]);
      }
    }),
  );
});
