// Generated workflows, and what their jobs do. Nothing here knows the engine.
import { createHash } from 'node:crypto';
import fc from 'fast-check';

export const VERTICES = ['v0', 'v1', 'v2', 'v3', 'v4', 'v5', 'v6'];

/** With attempts to spare, so that a timeout that a slow machine causes changes nothing. */
const WITH_TIMEOUT = { timeoutMs: 25, retry: { attempts: 1000, delayMs: 0 } };

const sometimes = (arbitrary, freq) => fc.option(arbitrary, { nil: undefined, freq });

const triggerDraft = fc.record({
  back: fc.constantFrom(0, 0, 0, 1, 2, 3),
  on: fc.constantFrom(
    'a',
    'a',
    'a',
    'b',
    'succeeded',
    'succeeded',
    'succeeded',
    'failed',
    'failed',
  ),
  when: fc.constantFrom(undefined, undefined, undefined, 'flag || input.flag', '!flag'),
  scope: sometimes(fc.nat(6), 2),
});

const vertexDraft = fc.record({
  attempts: fc.integer({ min: 1, max: 3 }),
  concurrency: sometimes(fc.integer({ min: 1, max: 3 }), 2),
  hasTimeout: fc.constantFrom(false, false, false, true),
  triggers: fc.array(triggerDraft, { minLength: 1, maxLength: 3 }),
});

/** Triggers lead from lower vertices to higher, and a join is at some ancestor of its `from`. */
function definitionOf(drafts) {
  const vertices = {};
  const triggers = [];
  const ancestors = {};
  for (const [index, draft] of drafts.entries()) {
    const { attempts, concurrency, hasTimeout, triggers: incoming } = draft;
    const to = VERTICES[index];
    vertices[to] = { actor: to, retry: { attempts, delayMs: 0 }, concurrency };
    if (hasTimeout) Object.assign(vertices[to], WITH_TIMEOUT);
    ancestors[to] = [to];
    for (const { back, on, when, scope } of index === 0 ? [] : incoming) {
      const from = VERTICES[index - 1 - (back % index)];
      const join =
        scope === undefined ? undefined : ancestors[from][scope % ancestors[from].length];
      triggers.push({ from, on, to, when, join });
      ancestors[to] = [...new Set([...ancestors[to], ...ancestors[join ?? from]])];
    }
  }
  return { vertices, triggers };
}

export const cases = fc
  .record({
    drafts: fc.array(vertexDraft, { minLength: 2, maxLength: VERTICES.length, size: 'max' }),
    isReversed: fc.boolean(),
    seed: fc.noShrink(fc.nat()),
    doomedShare: fc.constantFrom(0, 0.1, 0.3),
  })
  .map(({ drafts, isReversed, seed, doomedShare }) => {
    const { vertices, triggers } = definitionOf(drafts);
    if (isReversed) triggers.reverse();
    return { definition: { name: 'generated', vertices, triggers }, seed, doomedShare };
  });

/** Leaves out `attempts`, which a stopped attempt may raise, and the order of keys. */
const stable = (_, value) =>
  value?.constructor === Object
    ? Object.entries(value)
        .filter(([key]) => key !== 'attempts')
        .sort(([a], [b]) => (a < b ? -1 : 1))
    : value;

/** All of it follows from the job's input, so one wrong or misplaced payload shows downstream. */
export function behaviourOf({ definition, seed, doomedShare }, vertex, input) {
  const bytes = createHash('sha256')
    .update(JSON.stringify([seed, vertex, input], stable))
    .digest();
  const { retry, timeoutMs } = definition.vertices[vertex];
  const key = `${vertex}-${bytes.toString('hex', 0, 6)}`;
  const events = Array.from({ length: [0, 1, 2, 3, 3, 4][bytes[6] % 6] }, (_, index) => ({
    type: bytes[7 + index] % 4 === 0 ? 'b' : 'a',
    payload: { id: `${key}/${index}`, flag: bytes[12 + index] % 2 === 0 },
  }));
  return {
    key,
    events,
    result: { id: key, flag: bytes[17] % 2 === 0 },
    /** Every attempt fails. */
    isDoomed: timeoutMs === undefined && bytes[18] < 256 * doomedShare,
    /** So many attempts fail first, which its retries cover. */
    stumbles: bytes[19] % 2 === 0 ? 0 : bytes[20] % Math.min(3, retry.attempts),
    /** Those attempts outlast their timeout, and then return a wrong result. */
    hangs: timeoutMs !== undefined,
    turns: bytes[21] % 4,
  };
}
