import { after, steadyTime, type Timer } from '../../base/clock.js';
import type { CheckRun } from './check-run.js';

/** How many items may come out, at a millisecond each, before a timer has had its turn. */
export const MOST_ITEMS_IN_A_TURN = 300;

const DEEPEST_STACK = 400;

/** Gives a function to call for each item. It keeps the event loop busy until a timer fires. */
export function watchTimers(check: CheckRun): () => void {
  let timer: Timer | undefined;
  let hasFired = false;
  let items = 0;
  check.onEnd(() => timer?.unsubscribe());
  return () => {
    timer ??= after(0, () => (hasFired = true));
    if (hasFired || items > MOST_ITEMS_IN_A_TURN) return;
    check.demand(
      ++items <= MOST_ITEMS_IN_A_TURN,
      `${MOST_ITEMS_IN_A_TURN} items came out while a timer that was due could not fire.`,
    );
    for (const end = steadyTime() + 1; steadyTime() < end;);
  };
}

export function demandShallowStack(check: CheckRun): void {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = DEEPEST_STACK;
  const depth = new Error().stack?.split('\n').length ?? 0;
  Error.stackTraceLimit = stackTraceLimit;
  check.demand(depth < DEEPEST_STACK, `The stack grew to over ${DEEPEST_STACK} calls.`);
}
