import { ContractError, sinkChecks, sourceChecks, verifyContract } from 'rx-sluice/testing';
import { describe, expect, it } from 'vitest';

/** How long the subjects that have a server wait on a silent connection. */
export const SILENCE_MS = 1000;

const checksOf = (checksFor, subject) =>
  checksFor(
    [sourceChecks, sinkChecks].includes(checksFor) ? { faults: false, ...subject } : subject,
  );

/** Makes a test of each check, for each named subject. */
export function describeContract(checksFor, subjects) {
  describe.each(Object.entries(subjects))('%s', (_name, subject) => {
    // A busy machine can take longer than the default allows.
    for (const { name, run } of checksOf(checksFor, { timeoutMs: 200_000, ...subject }))
      it(name, run);
  });
}

/**
 * Makes a test of each faulty subject: the suite must report exactly its `rules`, in words that
 * match `says`. `only` picks the checks, for a fault that would make others wait for their deadline.
 */
export function itReports(checksFor, sound, faults) {
  for (const [fault, { rules, says, only = /./, ...subject }] of Object.entries(faults)) {
    it(`reports rule ${rules.join(', ')} for one that ${fault}`, async () => {
      const checks = checksOf(checksFor, { ...sound, ...subject }).filter(({ name }) =>
        only.test(name),
      );
      const error = await verifyContract(checks).catch((failure) => failure);
      expect(error).toBeInstanceOf(ContractError);
      expect([...new Set(error.violations.map(({ rule }) => rule))], error.message).toEqual(rules);
      expect(error.message).toMatch(says);
    });
  }
}
