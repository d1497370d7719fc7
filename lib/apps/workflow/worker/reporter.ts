import { Fifo } from '../../../base/fifo.js';
import type { Assignment, AttemptOutcome, AttemptReport, RaisedEvent } from '../model/messages.js';

/** Keeps each of a service's transactions short, however small the events. */
const MOST_EVENTS = 2000;
/** A report without its job's id, its events and its result or error, at its longest. */
const REPORT_BYTES = 192;
const EVENT_BYTES = '{"type":,"payload":},'.length;

const ROOM = Promise.resolve();

export type SendReport = (report: AttemptReport) => Promise<void>;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/**
 * Packs one attempt's events into reports, and sends those one at a time. A report exceeds
 * `maxPayloadBytes` only by the envelope of a payload that is alone in it.
 */
export class Reporter {
  readonly #assignment: Assignment;
  readonly #send: SendReport;
  readonly #onError: (error: unknown) => void;
  readonly #full = new Fifo<RaisedEvent[]>();
  #open: RaisedEvent[] = [];
  #openBytes = 0;
  #sent = 0;
  #sending: Promise<void> | undefined;
  #turn: NodeJS.Immediate | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(assignment: Assignment, send: SendReport, onError: (error: unknown) => void) {
    this.#assignment = assignment;
    this.#send = send;
    this.#onError = onError;
  }

  /** Resolves when there is room for another event. It never rejects. */
  add(event: RaisedEvent, payloadBytes: number): Promise<void> {
    const bytes = EVENT_BYTES + bytesOf(event.type) + payloadBytes;
    const isFull = this.#open.length >= MOST_EVENTS || !this.#fits(bytes);
    if (isFull) this.#seal();
    this.#open.push(event);
    this.#openBytes += bytes;
    this.#turn ??= setImmediate(this.#onTurn);
    return isFull || this.#full.first ? this.#flush() : ROOM;
  }

  /** Sends the rest, and the outcome. Rejects if any report could not be sent. */
  async end(outcome: AttemptOutcome): Promise<void> {
    clearImmediate(this.#turn);
    if (outcome.status !== 'succeeded') this.#dropUnsent();
    if (this.#open.length > 0 && !this.#fits(bytesOf(outcome))) this.#seal();
    const last = this.#open;
    this.#open = [];
    if (this.#sending ?? this.#full.first) await this.#flush();
    if (this.#failure) throw this.#failure.error;
    await this.#send({ ...this.#reportOf(last), outcome });
  }

  #fits(bytes: number): boolean {
    const { jobId, limits } = this.#assignment;
    const taken = REPORT_BYTES + Buffer.byteLength(jobId) + this.#openBytes;
    return this.#open.length === 0 || taken + bytes <= limits.maxPayloadBytes;
  }

  #seal(): void {
    if (this.#open.length > 0) this.#full.push(this.#open);
    this.#open = [];
    this.#openBytes = 0;
  }

  #dropUnsent(): void {
    this.#seal();
    while (this.#full.first) this.#full.shift();
  }

  readonly #onTurn = (): void => {
    this.#turn = undefined;
    // Behind a report that is on its way, the next one goes on filling.
    if (this.#sending || this.#open.length === 0) return;
    this.#seal();
    void this.#flush();
  };

  #flush(): Promise<void> {
    return (this.#sending ??= this.#sendFull());
  }

  async #sendFull(): Promise<void> {
    // So that `#sending` is set before it is cleared.
    await ROOM;
    try {
      for (let events = this.#full.shift(); events; events = this.#full.shift()) {
        await this.#send(this.#reportOf(events));
      }
    } catch (error) {
      this.#failure = { error };
      this.#dropUnsent();
      this.#onError(error);
    }
    this.#sending = undefined;
    if (this.#open.length > 0) this.#turn ??= setImmediate(this.#onTurn);
  }

  #reportOf(events: readonly RaisedEvent[]): AttemptReport {
    const { jobId, attempt } = this.#assignment;
    const first = this.#sent;
    this.#sent += events.length;
    return { kind: 'attempt', jobId, attempt, first, events };
  }
}
