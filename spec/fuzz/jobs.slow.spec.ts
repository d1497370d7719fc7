import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { oneOf } from './inputs/bytes.js';
import { jinja, jmespath, record, sql } from './inputs/expressions.js';
import { connections, inputs, jobOf, steps } from './inputs/jobs.js';
import { yamlFiles } from './inputs/yaml.js';
import { demandClear, demandValueOr } from './refusal.js';
import { sandbox } from './sandbox.js';
import { NO_TIMEOUT, search } from './search.js';

const [JOB, CONNECTIONS] = ['job.dy.yaml', 'connections.dy.yaml'];
const PLACE = /^\S+\.dy\.yaml(:\d+:\d+: |: (?=The file ))/;

const others = {
  [JOB]: JSON.stringify(jobOf(inputs.at(-1), ...steps)),
  [CONNECTIONS]: JSON.stringify(connections),
};

const FILES = {
  [JOB]: yamlFiles(
    fc.tuple(oneOf(inputs), oneOf(steps)).map((uses) => jobOf(...uses)),
    (expression) => jobOf(inputs[0], { uses: 'map', with: { language: 'jmespath', expression } }),
  ),
  [CONNECTIONS]: yamlFiles(fc.constant(connections), (headers) => ({
    ...connections,
    api: { ...connections.api, headers },
  })),
};

describe('loadJob', () => {
  it('takes or refuses whatever its files hold', NO_TIMEOUT, async () => {
    const load = sandbox('jobs', 'load');
    // If the files to start from were wrong, the search would get no further than that.
    for (const input of inputs) {
      const bytes = JSON.stringify(jobOf(input, ...steps));
      expect(await load({ bytes, file: JOB, others })).toEqual({});
    }
    for (const [file, bytes] of Object.entries(FILES)) {
      await search(fc.record({ bytes, file: fc.constant(file) }), async (input) => {
        demandValueOr('JobFileError', PLACE, await load({ ...input, others }));
      });
    }
  });
});

// The step that holds an expression adds the place.
describe.each(Object.entries({ jmespath, sql, jinja }))('%s', (language, bytes) => {
  it('gives a value or a cause', NO_TIMEOUT, () => {
    const evaluate = sandbox('jobs', 'evaluate');
    return search(fc.record({ bytes }), async (input) => {
      const { error } = await evaluate({ ...input, language, record });
      if (error) demandClear(error.message);
    });
  });
});
