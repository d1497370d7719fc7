// What a worker and the subprocess of one attempt tell each other.
import type { AttemptReport, RunOrder } from '../model/messages.js';

export interface SubprocessInput {
  readonly order: RunOrder;
  /** The URL of the actors' module. */
  readonly module: string | undefined;
  readonly jobsDir: string | undefined;
  readonly graceMs: number | undefined;
}

/** The input, and then `'sent'` for each report that has no outcome. */
export type ToSubprocess = SubprocessInput | 'sent';

/** Loaders and actors may use the same channel, so ours have a name of their own. */
export interface FromSubprocess {
  readonly sluiceReport: AttemptReport;
}
