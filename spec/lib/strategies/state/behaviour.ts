import fc from 'fast-check';
import { iterate, pull, run, shard } from 'rx-sluice';
import { concat, defer, EMPTY, of } from 'rxjs';
import { expect, it } from 'vitest';
import { collect, upTo } from '../../../support/flow.js';
import { changeOf, handleOn } from '../stores/backend-contract.js';

export const count = (_, { state }) => (state.value = (state.value ?? 0) + 1);

export const through = (values, keyOf, handler, options) =>
  collect(iterate(pull(values).pipe(shard(keyOf, handler, options))));

/** What holds for every store. `makeStore()` gives an empty one. */
export function itKeepsState(makeStore, numRuns = 100) {
  it("gives each record the state of its key's earlier ones, and of no failed attempt", async () => {
    const record = fc.record({ key: fc.nat(5), failures: fc.constantFrom(0, 0, 1, 2) });
    const property = async (plans, concurrency, pinned) => {
      const handler = async (n, { state, attempt }) => {
        (state.value ??= []).push(n);
        if (attempt <= plans[n].failures) throw new Error('not this time');
        return state.value;
      };
      const retry = { attempts: 2, delayMs: 0 };
      const options = { state: makeStore(), concurrency, pinned, retry, onError: 'skip' };
      const seen = await through(upTo(plans.length), (n) => plans[n].key, handler, options);
      const good = upTo(plans.length).filter((n) => plans[n].failures < 2);
      const history = (n) => good.filter((m) => m <= n && plans[m].key === plans[n].key);
      expect(seen.toSorted((a, b) => a.at(-1) - b.at(-1))).toEqual(good.map(history));
    };
    const inputs = [
      fc.array(record, { maxLength: 25 }),
      fc.integer({ min: 1, max: 6 }),
      fc.boolean(),
    ];
    await fc.assert(fc.asyncProperty(...inputs, property), { numRuns });
  });

  it('keeps keys apart that only look alike', async () => {
    const keys = [
      1,
      '1',
      1n,
      '1n',
      'a',
      'A',
      'a ',
      'é',
      'e',
      '😀',
      '😁',
      '\0',
      '\ud800',
      '',
      null,
      'null',
    ];
    const counts = await through([...keys, ...keys], (key) => key, count, { state: makeStore() });
    expect(counts.toSorted()).toEqual([...keys.map(() => 1), ...keys.map(() => 2)]);
  });

  it('gives back values as they were', async () => {
    const value = {
      at: new Date(5),
      big: 2n ** 70n,
      seen: new Set(['\0\ud800😀']),
      by: new Map([[1, NaN]]),
    };
    const swap = (next, { state }) => {
      const previous = state.value;
      state.value = next;
      return previous;
    };
    const values = [value, null, 0, undefined, 'last'];
    expect(await through(values, () => 'k', swap, { state: makeStore() })).toEqual([
      undefined,
      ...values.slice(0, -1),
    ]);
  });

  it('saves what an Observable changed, when it completes', async () => {
    const handler = (n, context) =>
      concat(
        of(context.state.value),
        defer(() => (count(n, context), EMPTY)),
      );
    expect(await through(upTo(3), () => 'k', handler, { state: makeStore() })).toEqual([
      undefined,
      1,
      2,
    ]);
  });
}

/** What holds for a store that outlives a run. `open(name, options)` gives a new handle on one. */
export function itSurvives(open) {
  it('has saved the state by the time that a record is acknowledged', async () => {
    const stored = [];
    const { shelf, texts } = handleOn(open('acked'));
    const ack = async () => stored.push(...(await texts(shelf('keys'), ['"k"'])));
    await run(
      pull([1], { ack, id: (n) => n }).pipe(shard(() => 'k', count, { state: open('acked') })),
    );
    expect(stored).toEqual(['1:[1]']);
  });

  it('goes on in the next run, apart from other names', async () => {
    const countIn = (name) => through([0, 0], () => 'k', count, { state: open(name) });
    expect([await countIn('a'), await countIn('A'), await countIn('a')]).toEqual([
      [1, 2],
      [1, 2],
      [3, 4],
    ]);
  });

  it('refuses state of an unknown format, whatever onError says', async () => {
    const { shelf, change } = handleOn(open('future'));
    await change(shelf('keys'), [changeOf('"k"', undefined, '3:…')]);
    const counts = through([0], () => 'k', count, { state: open('future'), onError: 'skip' });
    await expect(counts).rejects.toThrow('shard: the stored state has a format that this release');
  });
}
