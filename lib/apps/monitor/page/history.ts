import { hasEnded, type RunFrame, type StageFrame } from '../model/frame.js';

const HISTORY_SECONDS = 120;
/** About the time that a stage's own rate covers. */
const RATE_SECONDS = 3;

type Output = Pick<StageFrame, 'emitted' | 'recordsOut'>;

export interface Moment {
  readonly seconds: number;
  /** In records. */
  readonly rates: ReadonlyMap<string, number>;
  readonly outputs: ReadonlyMap<string, Output>;
  readonly latencyMs: RunFrame['latencyMs'];
}

/** A run, with what the page has seen of it. */
export interface SeenRun extends RunFrame {
  /** Unlike its id, this is not given to another run when the process is restarted. */
  readonly key: symbol;
  readonly history: Moment[];
  readonly rates: Moment['rates'];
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

/** A stage's rate counts items, so it takes the mean length of its recent ones to count records. */
function recordRate(now: StageFrame, then: Output | undefined): number {
  const since = then && then.emitted < now.emitted ? then : { emitted: 0, recordsOut: 0 };
  const items = now.emitted - since.emitted;
  return items > 0 ? (now.rate * (now.recordsOut - since.recordsOut)) / items : 0;
}

/** Adds the latest figures of a run to what was seen before. */
export function withHistory(run: RunFrame, seen: readonly SeenRun[]): SeenRun {
  const before = seen.find(
    ({ id, name, elapsedMs }) => id === run.id && name === run.name && elapsedMs <= run.elapsedMs,
  );
  const { key = Symbol(), history = [], blamed } = before ?? {};
  const seconds = run.elapsedMs / 1000;
  const then = hasEnded(run)
    ? undefined
    : history.findLast((moment) => seconds - moment.seconds >= RATE_SECONDS);
  const rates = new Map(
    run.stages.map((stage) => [stage.name, recordRate(stage, then?.outputs.get(stage.name))]),
  );
  const outputs = new Map(
    run.stages.map(({ name, emitted, recordsOut }) => [name, { emitted, recordsOut }]),
  );
  const kept = history.filter((moment) => seconds - moment.seconds <= HISTORY_SECONDS);
  return {
    ...run,
    key,
    rates,
    // The figures of a run that has ended are of its whole time, and belong to no moment.
    history: hasEnded(run)
      ? history
      : [...kept, { seconds, rates, outputs, latencyMs: run.latencyMs }],
    blamed: run.ending?.stage ?? run.diagnosis?.stage ?? blamed,
  };
}
