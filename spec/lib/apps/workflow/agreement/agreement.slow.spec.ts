import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { agreesInProcess, agreesOverBroker, agreesThroughRestarts } from './agree.js';
import { forCases, INPUT, modelled } from './agree.js';
import { jobsOf } from './model.js';

vi.setConfig({ testTimeout: 600_000 });

test('in one process, every instance ends as the sequential model says', () =>
  forCases(0.15, agreesInProcess));

test('so it does when the service is closed and opened again on the way', () =>
  forCases(0.1, agreesThroughRestarts));

test('so it does on several workers and beside a cancel, with messages repeated and reordered', () =>
  forCases(0.3, (given) => agreesOverBroker(given, [':memory:'])));

const samples = fc.sample(modelled, 30).map((given) => jobsOf(given, INPUT));
const lineOf = (job) => (job ? [job, ...lineOf(job.parent)] : []);
const sizesOf = ({ isJoin, input }) =>
  isJoin ? Object.values(input).map((all) => all.length) : [];
const gathers = (job, from) => job.isJoin && job.input[from.vertex]?.length > 0;

test.each(
  Object.entries({
    'a nested fan-out': (job) => lineOf(job).filter(({ input }) => /\//.test(input.id)).length > 1,
    'an empty join': (job) => job.isJoin && Math.max(...sizesOf(job)) === 0,
    'a join of many': (job) => Math.max(...sizesOf(job)) > 3,
    'a diamond': (job) => sizesOf(job).filter(Boolean).length > 1,
    'nested joins': (job, all) =>
      all.some((inner) => inner.isJoin && inner.parent !== job.parent && gathers(job, inner)),
    'successive joins': (job, all) =>
      all.some((inner) => inner.isJoin && inner.parent === job.parent && gathers(job, inner)),
    'a handled failure': (job) => job.status === 'failed',
    'a join for a failed job': (job) => job.isJoin && job.parent.status === 'failed',
    'a timeout': (job) => job.timesOut,
    'an unhandled failure': (job) => job.isFatal,
  }),
)('the cases include %s', (_, isOne) => {
  const having = samples.filter((jobs) => jobs.some((job) => isOne(job, jobs)));
  expect(having.length).toBeGreaterThanOrEqual(2);
});
