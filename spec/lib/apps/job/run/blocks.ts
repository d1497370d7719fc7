import { sink } from 'rx-sluice';
import { defineBlock, Rejection, z } from 'rx-sluice/job';
import { upTo } from '../../../../support/flow.js';

const block = (name, kind, plan) =>
  defineBlock({
    name,
    kind,
    summary: 'For a test.',
    options: z.strictObject({}),
    plan: () => plan,
  });

/** A transform that awaits `handle` for each record, and rejects those for which it fails. */
export const transformBlock = (name, handle, traits = {}) =>
  block(name, 'transform', {
    transform: (records) =>
      Promise.all(
        records
          .map(async (record) => handle(record))
          .map((outcome) => outcome.catch((error) => new Rejection(error))),
      ),
    ...traits,
  });

export const writerBlock = (name, write, traits = {}) =>
  block(name, 'writer', { write: (options) => sink(write, options), ...traits });

export const numbered = (count) => upTo(count).map((n) => ({ n }));

export const numbersOf = (records) => records.map(({ n }) => n);

export const by = (expression) => ({ expression, language: 'jmespath' });
