import { parallel, pull, sequential } from 'rx-sluice';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { stageOf, upTo } from '../support/flow.js';
import { play } from '../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers());

describe('a pipeline inside a handler', () => {
  it('shares its lines in stats() with 20,000 like it', async () => {
    const inner = (n) => pull([n], { name: 'inner' }).pipe(sequential((m) => m, { name: 'step' }));
    const stats = await play(pull(upTo(20_000)).pipe(parallel(inner)));
    expect(stats.stages.map(({ name }) => name)).toEqual(['pull', 'inner', 'step', 'parallel']);
    expect(stageOf(stats, 'step').emitted).toBe(20_000);
  });
});
