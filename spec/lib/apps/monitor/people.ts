import { defineBlock, Rejection, z } from 'rx-sluice/job';
import { prepareJob } from '../../../support/jobs.js';

const check = defineBlock({
  name: 'test.check',
  kind: 'transform',
  summary: 'Rejects every tenth record.',
  options: z.strictObject({}),
  plan: () => ({
    transform: (records) =>
      records.map((record) =>
        record.id % 10 === 0
          ? new Rejection(new Error('no such town', { cause: 'HTTP 404' }))
          : { ...record },
      ),
  }),
});

/** A job that reads 2,001 records, filters 500 and rejects 201. `more` are further options of `check`. */
export function peopleJob(more = {}, options = {}) {
  const steps = [
    { uses: 'filter', id: 'adults', with: { language: 'jmespath', expression: 'isAdult' } },
    { uses: 'test.check', id: 'check', ...more },
  ];
  const input = Array.from({ length: 2001 }, (_, id) => ({ id, isAdult: id % 4 !== 1 }));
  const read = { uses: 'test.read', with: { batch_size: 100 } };
  return prepareJob({ input: read, steps, ...options }, { input, blocks: [check] });
}
