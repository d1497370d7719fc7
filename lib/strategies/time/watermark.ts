import { OptionError } from '../../base/errors.js';
import { isOngoing, type InputClock } from './input-clock.js';

/** The time of the slowest input that is not idle, less the grace. */
export function watermarkOf(
  clocks: readonly InputClock[],
  graceMs: number | undefined,
  isAtCut: boolean,
): number {
  const readings = clocks.map((clock) => clock.read(isAtCut));
  const times = readings.filter(({ isIdle }) => !isIdle).map(({ time }) => time);
  const time =
    times.length > 0 ? Math.min(...times) : Math.max(...readings.map(({ time }) => time));
  return time - (graceMs ?? (clocks.every(({ isFedByStages }) => isFedByStages) ? 0 : Infinity));
}

/** For a stage with no `graceMs`, whose watermark would never move behind a source that has no end. */
export function missingGrace(name: string, clocks: readonly InputClock[]): OptionError | undefined {
  const account = clocks.flatMap(({ accounts }) => [...accounts]).find(isOngoing);
  if (!account) return undefined;
  return new OptionError(
    `${name} needs graceMs behind ${account.source.name}, which has no end to wait for. ` +
      'Give how far out of order its records may come.',
  );
}
