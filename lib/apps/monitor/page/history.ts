import { hasEnded, type RunFrame } from '../model/frame.js';

const HISTORY_SECONDS = 120;

export interface Moment {
  readonly seconds: number;
  readonly rates: ReadonlyMap<string, number>;
  readonly latencyMs: RunFrame['latencyMs'];
}

/** A run, with what the page has seen of it. */
export interface SeenRun extends RunFrame {
  /** Unlike its id, this is not given to another run when the process is restarted. */
  readonly key: symbol;
  readonly history: Moment[];
  /** The latest bottleneck, even while nothing can be blamed. */
  readonly blamed: string | undefined;
}

export interface RunProps {
  readonly run: SeenRun;
  /** It has not ended, and its server can be reached. */
  readonly canChange: boolean;
  /** False for a read-only token, and for a run that can only be watched. */
  readonly hasControls: boolean;
}

/** Adds the latest figures of a run to what was seen before. */
export function withHistory(run: RunFrame, seen: readonly SeenRun[]): SeenRun {
  const before = seen.find(
    ({ id, name, elapsedMs }) => id === run.id && name === run.name && elapsedMs <= run.elapsedMs,
  );
  const { key = Symbol(), history = [], blamed } = before ?? {};
  const seconds = run.elapsedMs / 1000;
  const rates = new Map(run.stages.map((stage) => [stage.name, stage.rate]));
  const kept = history.filter((moment) => seconds - moment.seconds <= HISTORY_SECONDS);
  return {
    ...run,
    key,
    // The figures of a run that has ended are of its whole time, and belong to no moment.
    history: hasEnded(run) ? history : [...kept, { seconds, rates, latencyMs: run.latencyMs }],
    blamed: run.diagnosis?.stage ?? blamed,
  };
}
