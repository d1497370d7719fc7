import { fromEvent, merge, of, type Observable } from 'rxjs';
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

/** Emits a process's signals by their names. */
export const cuesOf = (cues: DrainCue | readonly DrainCue[]): Observable<unknown> =>
  merge(
    ...[cues]
      .flat()
      .map((cue) =>
        typeof cue === 'string' ? fromEvent(process, cue, () => cue) : whenAborted(cue),
      ),
  );
