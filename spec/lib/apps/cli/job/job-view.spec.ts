import { expect, test } from 'vitest';
import { tableOf } from '../../../../../lib/apps/cli/job/job-view.js';

const step = (label, count) => ({
  label,
  received: count,
  emitted: count,
  filtered: 0,
  rejected: 0,
});
const linesOf = (view, width = 80) =>
  tableOf({ name: 'a', state: 'running', elapsedMs: 30_000, ...view }, width, (_, text) => text);

test('the estimate goes by the records that are finished, and not by those read ahead', () => {
  const [, bar] = linesOf({ fraction: 1, steps: [step('in', 4000), step('out', 1000)] });
  expect(bar).toMatch(/ 25%, about 1 min 30 s left$/);
});

test('a long label gives way to the counts', () => {
  const row = linesOf({ steps: [step('x'.repeat(70), 1_234_567)] }, 60).at(-1);
  expect(row).toMatch(/^ {2}x+… +1,234,567 +1,234,567 +0 +0$/);
  expect(row).toHaveLength(60);
});
