import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { LeaseKeeper } from '../../../lib/io/leases.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
const given = (mock) => mock.mock.calls.flat();

/** Holds `a` and `b`, and renews every 100 ms. */
function keep(options = {}) {
  const calls = { renew: vi.fn(), handBack: vi.fn() };
  const leases = new LeaseKeeper({ ...calls, ...options });
  leases.renewEvery(100);
  leases.hold('a');
  leases.hold('b');
  return { leases, ...calls };
}

describe('LeaseKeeper', () => {
  it('renews each delivery in every round, until it is released', async () => {
    const { leases, renew } = keep();
    await pass(99);
    expect(renew).not.toHaveBeenCalled();
    await pass(1);
    leases.release('a');
    await pass(200);
    expect(given(renew)).toEqual(['a', 'b', 'b', 'b']);
    expect([...leases]).toEqual(['b']);
  });

  it('begins no round while any renewal of the last is under way', async () => {
    const { renew } = keep();
    let answer;
    renew.mockRejectedValueOnce(new Error('refused'));
    renew.mockReturnValueOnce(new Promise((resolve) => (answer = resolve)));
    await pass(1000);
    expect(given(renew)).toEqual(['a', 'b']);
    answer();
    await pass(100);
    expect(given(renew)).toEqual(['a', 'b', 'a', 'b']);
  });

  it('lets each lease run out at its own limit, and does not hand that back', async () => {
    const { leases, renew, handBack } = keep({ maxMs: 250 });
    await pass(200);
    leases.hold('c');
    await pass(100);
    expect(given(renew)).toEqual(['a', 'b', 'a', 'b', 'c']);
    await leases.close();
    expect(given(handBack)).toEqual(['c']);
  });

  it('renews nothing that is abandoned, and hands it back only at a close that comes first', async () => {
    const { leases, renew, handBack } = keep();
    leases.abandon('a');
    await pass(100);
    leases.abandon('b');
    leases.abandon('never held');
    expect(given(renew)).toEqual(['b']);
    expect(handBack).not.toHaveBeenCalled();
    await leases.close();
    expect(given(handBack)).toEqual(['b']);
  });

  it('lets no lease run out once it has stopped renewing', async () => {
    const { leases, renew, handBack } = keep();
    leases.abandon('a');
    leases.stopRenewing();
    await pass(1000);
    await leases.close();
    expect([given(renew), given(handBack)]).toEqual([[], ['a', 'b']]);
  });

  it('leaves a transient failure to the next round, and reports the first lasting one', async () => {
    const { leases, renew } = keep({ isTransient: ({ message }) => message === 'away' });
    renew.mockRejectedValueOnce(new Error('away'));
    await pass(100);
    expect(() => leases.check()).not.toThrow();
    renew.mockImplementation((delivery) => {
      throw new Error(`${delivery} is forbidden`);
    });
    await pass(100);
    expect(() => leases.check()).toThrow('a is forbidden');
    expect(renew).toHaveBeenCalledTimes(4);
  });

  it('closes once all is handed back, even if some of that fails', async () => {
    const { leases, handBack } = keep();
    let answer;
    handBack.mockImplementationOnce(() => {
      throw new Error('closed connection');
    });
    handBack.mockReturnValueOnce(new Promise((resolve) => (answer = resolve)));
    const onClosed = vi.fn();
    const closed = leases.close().then(onClosed);
    await pass(0);
    expect(onClosed).not.toHaveBeenCalled();
    answer();
    await closed;
    await leases.close();
    expect(given(handBack)).toEqual(['a', 'b']);
  });

  it('has one timer at most, and none once it is closed', async () => {
    const { leases, renew } = keep();
    leases.renewEvery(2 ** 40);
    await pass(1000);
    expect(renew).not.toHaveBeenCalled();
    expect(vi.getTimerCount()).toBe(1);
    await leases.close();
    leases.renewEvery(100);
    expect(vi.getTimerCount()).toBe(0);
  });
});
