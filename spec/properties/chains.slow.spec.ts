// In every run, the ledger checks each event: bounds, concurrency, order, doubles and early
// acknowledgements. Each property adds what must hold at its kind of end.
import fc from 'fast-check';
import { AbortError } from 'rx-sluice';
import { describe, expect, it } from 'vitest';
import { endings, races, scenarios } from './arbitraries.js';
import { failureExamples, takeExamples } from './examples.js';
import { PlannedError } from './handlers.js';
import { isGivenUp } from './model.js';
import { play } from './play.js';

const forAll = (arbitrary, check, examples = []) =>
  fc.assert(
    fc.asyncProperty(arbitrary, async (scenario) => {
      const outcome = await play(scenario);
      expect(outcome.ledger.problems.slice(0, 3)).toEqual([]);
      check(outcome, scenario);
    }),
    { examples: examples.map((scenario) => [scenario]) },
  );

function expectAllFinished({ error, state, ledger, pendingAcksAtClose }, { source }) {
  expect(error).toBeUndefined();
  expect(state).toBe('done');
  expect(ledger.unfinished).toEqual([]);
  expect(ledger.acknowledged.size).toBe(source.ack === 'none' ? 0 : ledger.owed.size);
  expect(pendingAcksAtClose).toBe(0);
}

describe('a generated chain of operators', { timeout: 600_000 }, () => {
  it('finishes and acknowledges every record once (rules 1 to 5)', () =>
    forAll(scenarios(endings.complete), (outcome, scenario) => {
      expectAllFinished(outcome, scenario);
      expect(outcome.ledger.owed.size).toBe(scenario.source.count);
    }));

  it('keeps its order where handlers race (rule 4)', () => forAll(races, expectAllFinished));

  it('drained at any point, stops reading and finishes what it has read (rule 6)', () =>
    forAll(scenarios(endings.drain), (outcome, scenario) => {
      const { count, batchSize = 1 } = scenario.source;
      const { ledger, readAtStop = count } = outcome;
      expectAllFinished(outcome, scenario);
      // A drain from inside a read lets that one item through.
      expect(ledger.owed.size).toBeGreaterThanOrEqual(readAtStop);
      expect(ledger.owed.size).toBeLessThanOrEqual(readAtStop + batchSize);
    }));

  it('aborted at any point, starts nothing and acknowledges nothing unfinished (rules 5, 7)', () =>
    forAll(scenarios(endings.abort), (outcome, scenario) => {
      if (outcome.readAtStop === undefined) expectAllFinished(outcome, scenario);
      else expect(outcome.error).toBeInstanceOf(AbortError);
    }));

  it('cut short by take, acknowledges nothing unfinished (rules 5, 7)', () =>
    forAll(
      scenarios(endings.take),
      (outcome, scenario) => {
        expect(outcome.error).toBeUndefined();
        expect(outcome.pendingAcksAtClose).toBe(0);
        if (outcome.results < scenario.ending.count) expectAllFinished(outcome, scenario);
      },
      takeExamples,
    ));

  it('fails with the error of its source (rules 5, 7)', () =>
    forAll(scenarios(endings.sourceError), ({ error, state }) => {
      expect(error).toBeInstanceOf(PlannedError);
      expect(state).toBe('failed');
    }));

  it('fails with the error of a handler, or else loses nothing (rules 5, 7)', () =>
    forAll(
      scenarios(fc.oneof(endings.complete, endings.drain), ['fail', 'skip', 'dead-letter']),
      (outcome, scenario) => {
        if (outcome.state === 'done') return expectAllFinished(outcome, scenario);
        const ids = [...outcome.ledger.owed.keys()];
        const mayFail = (link) =>
          link.onError === 'fail' && ids.some((id) => isGivenUp(link, { id }));
        expect(scenario.chain.some(mayFail)).toBe(true);
        expect(outcome.error).toSatisfy(
          (error) => error instanceof PlannedError || error.name === 'TimeoutError',
        );
      },
      failureExamples,
    ));
});
