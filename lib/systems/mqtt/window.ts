import { steadyTime } from '../../base/clock.js';

/** After so long with no message, the broker may be waiting for acknowledgements. */
const SILENCE_MS = 1000;
/** A message that comes this soon after them had been waiting. */
const PROMPT_MS = 250;

/** Learns how many unacknowledged messages a broker allows, which it does not tell. */
export class BrokerWindow {
  #size: number;
  #unacknowledged = 0;
  #heardAt = steadyTime();
  /** How many were unacknowledged when a silence was ended by acknowledging, and when that was. */
  #probe: { readonly size: number; readonly at: number } | undefined;

  /** A broker keeps within the client's `receiveMaximum`, but may have a lower limit of its own. */
  constructor(receiveMaximum = 1) {
    this.#size = receiveMaximum;
  }

  get isFull(): boolean {
    return this.#unacknowledged >= this.#size || (this.#unacknowledged > 0 && this.#isSilent);
  }

  noteArrival(): void {
    this.#heardAt = steadyTime();
    if (this.#probe && this.#heardAt - this.#probe.at < PROMPT_MS) this.#size = this.#probe.size;
    this.#probe = undefined;
    this.#size = Math.max(this.#size, ++this.#unacknowledged);
  }

  noteAcknowledged(count: number): void {
    if (this.#isSilent) this.#probe ??= { size: this.#unacknowledged, at: steadyTime() };
    this.#unacknowledged -= count;
  }

  get #isSilent(): boolean {
    return steadyTime() - this.#heardAt >= SILENCE_MS;
  }
}
