import fc from 'fast-check';
import { sink } from 'rx-sluice';
import { map, pipe } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { RechunkStage } from '../../../../lib/io/connector/rechunk.js';
import { stageOperator } from '../../../../lib/kernel/flow/stage.js';
import { marbles, tracked, upTo } from '../../../support/flow.js';
import { play } from '../../../support/virtual-time.js';

const rechunk = (name, options, endsBatch?) =>
  pipe(
    map((records) => ({ records, endsBatch })),
    stageOperator((subscriber) => new RechunkStage(subscriber, name, options)),
  );

it('a delivery can end its batch at once', () => {
  marbles(({ cold, expectObservable }) => {
    const batches = cold('a-a', { a: [1] }).pipe(rechunk('source', {}, () => true));
    expectObservable(batches).toBe('a-a', { a: [1] });
  });
});

describe('rechunk', () => {
  it('gives batches of exactly batchSize, and finishes a delivery after its last record', async () => {
    vi.useFakeTimers();
    const property = async (sizes, batchSize) => {
      let next = 0;
      const { source, log } = tracked(sizes.map((size) => upTo(size).map(() => next++)));
      const batches = [];
      const write = async (records) => {
        expect(log.acked.flat().filter((n) => n >= records[0])).toEqual([]);
        batches.push(records);
      };
      await play(source.pipe(rechunk('source', { batchSize }), sink(write)));
      expect(batches.flat()).toEqual(upTo(next));
      expect(batches.slice(0, -1).filter(({ length }) => length !== batchSize)).toEqual([]);
      expect(log.acked).toHaveLength(sizes.length);
    };
    await fc.assert(
      fc.asyncProperty(fc.array(fc.nat(25)), fc.integer({ min: 1, max: 12 }), property),
    );
  });

  it.each([
    ['after flushMs of quiet', 'a-a------', { flushMs: 3 }, '-----2'],
    ['at five times flushMs in a trickle', 'a-a-a-a-a-a-a-a', { flushMs: 3 }, '15ms 8'],
    ['at maxWaitMs', 'a-a------', { flushMs: null, maxWaitMs: 7 }, '-------2'],
    ['only at the end with flushMs: null', 'a 60s |', { flushMs: null }, '- 60s (1|)'],
  ])('lets a partial batch leave %s', (_, input, options, output) => {
    marbles(({ cold, expectObservable }) => {
      const size = map(({ length }) => String(length));
      expectObservable(cold(input, { a: [1] }).pipe(rechunk('source', options), size)).toBe(output);
    });
  });
});
