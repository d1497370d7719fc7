import { wallTime } from '../../base/clock.js';

const FRESH_FOR_MS = 1000;

/** How many records a system has yet to deliver: in all, or for each partition. */
export type Lag = number | Readonly<Record<string, number>>;

/** The last answer of a broker about its lag. It is asked only while somebody reads the figure. */
export function lagGauge(
  ask: () => PromiseLike<Lag | undefined> | Lag | undefined,
): () => Lag | undefined {
  let lag: Lag | undefined;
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
