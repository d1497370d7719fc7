import type { Observable } from 'rxjs';
import { launch, type RunHandle } from '../lib/kernel/flow/start.js';
import type { RunOptions } from '../lib/kernel/flow/run-options.js';
import type { RunStats } from '../lib/kernel/meters/stats.js';
import { adviserIn } from '../lib/strategies/advice/diagnose.js';
import { LIBRARY_TERMS } from '../lib/strategies/advice/terms.js';
import { tracingBy } from '../lib/strategies/open-telemetry.js';

/** Subscribes to a pipeline, and gives a handle to watch, drain or abort it. */
export function start(pipeline: Observable<unknown>, options: RunOptions = {}): RunHandle {
  return launch(pipeline, options, { adviser: adviserIn(LIBRARY_TERMS), tracingBy });
}

/** Runs a pipeline to its end, and gives the final stats. */
export function run(pipeline: Observable<unknown>, options?: RunOptions): Promise<RunStats> {
  return start(pipeline, options).done;
}
