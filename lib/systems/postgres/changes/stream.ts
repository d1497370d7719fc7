import { after, every, wallTime, type Timer } from '../../../base/clock.js';
import { NoAnswerError } from '../../sql/errors.js';
import { Inbox } from './inbox.js';
import type { Link } from './link.js';
import { Pgoutput, type Entry } from './pgoutput.js';
import { spellLsn, type Lsn } from './progress.js';

const [LOG_DATA, STATUS] = [0x77, 0x72];
const LOG_DATA_HEADER = 25;
const EPOCH_MS = Date.UTC(2000, 0);
const GATHER_MS = 20;
const LONGEST_QUIET_MS = 10_000;
/** How much the latest entry counts in the mean distance between entries. */
const SMOOTHING = 1 / 256;

export interface StreamSetup {
  readonly slot: string;
  readonly from: Lsn;
  readonly timeoutMs: number;
  /** The server may forget what was committed before this. */
  readonly finished: () => Lsn;
}

/** A slot's log as it comes. It tells the server that it lives, even while nothing is taken. */
export class LogStream {
  readonly inbox: Inbox<Entry>;
  readonly #pgoutput: Pgoutput;
  readonly #beat: Timer;
  #due: Timer | undefined;
  #told: Lsn = '';
  #hasBegun = false;
  /** Where in the log the latest message was written, and the mean distance between entries. */
  #offset = 0;
  #entryOffset = 0;
  #distance = 0;
  #entries = 0;

  constructor(
    private readonly link: Link,
    private readonly setup: StreamSetup,
  ) {
    const { slot, from, timeoutMs } = setup;
    this.inbox = new Inbox(link);
    this.#pgoutput = new Pgoutput(this.#onEntry);
    const start = `START_REPLICATION SLOT "${slot}" LOGICAL ${spellLsn(from)}
      (proto_version '1', publication_names '"${slot}"')`;
    link.send(start, {
      onCopyData: this.#onMessage,
      onEnd: (error) => {
        this.#beat.unsubscribe();
        this.inbox.end(error ?? new NoAnswerError('The server has ended the stream.'));
      },
    });
    const beat = (): void => {
      this.#tell(!this.inbox.isFull);
    };
    this.#beat = every(Math.min(timeoutMs / 4, LONGEST_QUIET_MS), beat, { isBackground: true });
  }

  /** Tells the server soon if more is finished. */
  confirm(): void {
    this.#due ??= after(GATHER_MS, this.#confirmNow, { isBackground: true });
  }

  /** About how many changes it has yet to give, if the log ends at this offset. The server counts none. */
  lagTo(end: number): number {
    const unsent = this.#distance > 0 ? Math.max(end - this.#offset, 0) / this.#distance : 0;
    return this.inbox.size + Math.floor(unsent);
  }

  /** Says whether the server has heard how much is finished. */
  async close(): Promise<boolean> {
    const isStreaming = this.#hasBegun && !this.#beat.closed;
    this.#confirmNow();
    this.#beat.unsubscribe();
    return (await this.link.close()) && isStreaming;
  }

  readonly #confirmNow = (): void => {
    this.#due?.unsubscribe();
    this.#due = undefined;
    if (this.#hasBegun && this.setup.finished() !== this.#told) this.#tell(false);
  };

  readonly #onMessage = (message: Buffer): void => {
    this.#hasBegun = true;
    const offset = message.readUInt32BE(1) * 2 ** 32 + message.readUInt32BE(5);
    if (offset > 0) this.#offset = offset;
    try {
      if (message[0] === LOG_DATA) {
        this.#pgoutput.read(message, LOG_DATA_HEADER);
      } else {
        this.#pgoutput.pass(message.toString('hex', 1, 9));
        if (message[17] === 1) this.#tell(false);
      }
    } catch (error) {
      this.link.hangUp(error as Error);
    }
  };

  readonly #onEntry = (entry: Entry): void => {
    this.inbox.push(entry);
    if (entry.kind !== 'row') return;
    const gap = this.#offset - this.#entryOffset;
    const weight = Math.max(SMOOTHING, 1 / Math.max(this.#entries, 1));
    if (this.#entries++ > 0) this.#distance += (Math.max(gap, 0) - this.#distance) * weight;
    this.#entryOffset = Math.max(this.#entryOffset, this.#offset);
  };

  #tell(wantsReply: boolean): void {
    this.#told = this.setup.finished();
    const status = Buffer.alloc(34);
    status[0] = STATUS;
    // As written, as flushed and as applied.
    status.write(this.#told.repeat(3), 1, 'hex');
    status.writeBigInt64BE(BigInt(Math.round(wallTime() - EPOCH_MS)) * 1000n, 25);
    status[33] = Number(wantsReply);
    this.link.sendCopyData(status);
  }
}
