import { wallTime } from '../../base/clock.js';

const FRESH_FOR_MS = 1000;

/** The last answer of a broker about its lag. It is asked only while somebody reads the figure. */
export function lagGauge(
  ask: () => PromiseLike<number | undefined> | number | undefined,
): () => number | undefined {
  let lag: number | undefined;
  let askAt = 0;
  return () => {
    if (wallTime() < askAt) return lag;
    askAt = Infinity;
    // A figure that cannot be had is no reason to fail a run.
    void Promise.resolve()
      .then(() => ask())
      .catch(() => undefined)
      .then((answer) => {
        lag = answer;
        askAt = wallTime() + FRESH_FOR_MS;
      });
    return lag;
  };
}
