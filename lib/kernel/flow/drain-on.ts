import { fromEvent, of, Subscription, type Observable } from 'rxjs';
import { after, afterIo } from '../../base/clock.js';
import { either, matching, oneOrSeveral, type Rule } from '../../base/options.js';

/** The name of a process's signal, such as `'SIGTERM'`, or an `AbortSignal`. */
export type DrainCue = `SIG${string}` | AbortSignal;

export const signalRule: Rule<AbortSignal> = {
  takes: 'an AbortSignal',
  accepts: (value) => value instanceof AbortSignal,
};

export const drainOnRule: Rule = oneOrSeveral(
  either(matching(/^SIG(?!KILL|STOP)[A-Z\d]+$/, "a signal such as 'SIGTERM'"), signalRule),
  16,
);

export const whenAborted = (signal: AbortSignal): Observable<unknown> =>
  signal.aborted ? of(signal) : fromEvent(signal, 'abort');

/** `npx` and `timeout` pass on a signal that the process has also had from its group. */
const ECHO_MS = 250;

interface StopSteps {
  readonly drain: () => void;
  /** From now on, another signal aborts. */
  readonly whenArmed?: (first: string) => void;
  readonly abort: (second: string) => void;
}

/** The first of a process's signals drains, and the second aborts. An `AbortSignal` only drains. */
export function stopOn(cues: DrainCue | readonly DrainCue[], steps: StopSteps): Subscription {
  const listening = new Subscription();
  let next: ((signal: string) => void) | undefined = (first) => {
    steps.drain();
    const arm = (): void => {
      next = steps.abort;
      steps.whenArmed?.(first);
    };
    // An echo that came while the process was busy is read after the timers have run.
    listening.add(
      after(ECHO_MS, () => {
        listening.add(afterIo(arm));
      }),
    );
  };
  const onSignal = (signal: string): void => {
    const react = next;
    next = undefined;
    react?.(signal);
  };
  for (const cue of [cues].flat()) {
    listening.add(
      typeof cue === 'string'
        ? fromEvent(process, cue, () => cue).subscribe(onSignal)
        : whenAborted(cue).subscribe(steps.drain),
    );
  }
  return listening;
}
