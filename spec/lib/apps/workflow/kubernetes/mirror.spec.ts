import { Subject } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { mirror } from '../../../../../lib/apps/workflow/kubernetes/mirror.js';

const named = (name) => ({ metadata: { name } });

/** Mirrors a collection that gives one of `names` to a page. */
function mirrorOf(...names) {
  vi.useFakeTimers();
  const rig = { names, watches: [] };
  rig.page = vi.fn(async (after = '0') => {
    const next = Number(after) + 1;
    const _continue = next < names.length ? String(next) : '';
    return { items: [named(names[after])], metadata: { _continue, resourceVersion: '7' } };
  });
  rig.watch = vi.fn(() => (rig.changes = new Subject()));
  const subscription = mirror(rig).subscribe((view) => {
    rig.view = view instanceof Error ? view.message : [...view.keys()];
  });
  onTestFinished(() => subscription.unsubscribe());
  return rig;
}

test('it reads every page, and then watches from their version', async () => {
  const rig = mirrorOf('a', 'b', 'c');
  await vi.advanceTimersByTimeAsync(0);
  expect(rig.view).toEqual(['a', 'b', 'c']);
  expect(rig.watch.mock.calls).toEqual([['7']]);

  rig.changes.next({ object: named('d'), isDeleted: false });
  rig.changes.next({ object: named('a'), isDeleted: true });
  expect(rig.view).toEqual(['b', 'c', 'd']);
});

test.each([
  ['ends', (changes) => changes.complete(), 500],
  ['fails', (changes) => changes.error(new Error('reset')), 1000],
  ['goes silent', () => {}, 60_500],
])('it lists again when the watch %s', async (_, end, withinMs) => {
  const rig = mirrorOf('a', 'b');
  await vi.advanceTimersByTimeAsync(0);
  const { changes } = rig;
  rig.names.shift();
  end(changes);
  await vi.advanceTimersByTimeAsync(withinMs);
  expect(rig.view).toEqual(['b']);
  expect([changes.observed, rig.changes.observed]).toEqual([false, true]);
});

test('it tells of a long outage, backs off, and recovers', async () => {
  const rig = mirrorOf('a');
  await vi.advanceTimersByTimeAsync(0);
  rig.page.mockRejectedValue(new Error('refused'));
  rig.changes.complete();
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(rig.view).toBe('refused');
  expect(rig.page.mock.calls.length).toBeLessThan(1500);

  rig.page.mockReset();
  await vi.advanceTimersByTimeAsync(5000);
  expect(rig.view).toEqual(['a']);
});

test('a list that hangs is aborted', async () => {
  const rig = mirrorOf('a');
  await vi.advanceTimersByTimeAsync(0);
  rig.page.mockReturnValue(new Promise(() => {}));
  rig.changes.complete();
  await vi.advanceTimersByTimeAsync(30_500);
  expect(rig.view).toMatch('no answer in 30000 ms');
  expect(rig.page.mock.calls[1][1].aborted).toBe(true);
});
