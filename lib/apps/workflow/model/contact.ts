import { steadyTime, wallTime } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import type { WorkflowHealth, WorkflowOutage } from './views.js';

/** A shorter wait is a busy server, or a connection that is being made again. */
const PATIENCE_MS = 3000;

/** Tells an outage by how long a server has left its work undone, whether it refuses or is silent. */
export class Contact {
  readonly #of: WorkflowOutage['of'];
  #waiting: { readonly steady: number; readonly wall: number; error?: unknown } | undefined;

  constructor(of: WorkflowOutage['of']) {
    this.#of = of;
  }

  readonly asked = (): void => {
    this.#waiting ??= { steady: steadyTime(), wall: wallTime() };
  };

  readonly failed = (error: unknown): void => {
    this.asked();
    if (this.#waiting) this.#waiting.error = error;
  };

  readonly answered = (): void => {
    this.#waiting = undefined;
  };

  get outage(): WorkflowOutage | undefined {
    if (!this.#waiting || steadyTime() - this.#waiting.steady < PATIENCE_MS) return undefined;
    const { wall, error } = this.#waiting;
    const message = error === undefined ? 'Nothing that was sent is answered.' : messageOf(error);
    return { of: this.#of, since: new Date(wall).toISOString(), message };
  }
}

export function healthOf(
  state: 'open' | 'closing' | 'closed',
  ...maybe: readonly (WorkflowOutage | undefined)[]
): WorkflowHealth {
  const outages = maybe.filter((outage) => outage !== undefined);
  return { live: state !== 'closed', ready: state === 'open' && outages.length === 0, outages };
}
