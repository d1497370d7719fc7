import type Pg from 'pg';
import { every, type Timer } from '../../../base/clock.js';
import { NoAnswerError } from '../../sql/errors.js';
import { bareWireOf, type BareWire, type Field, type Receiver } from '../client/pg-internals.js';
import type { Cells } from './change.js';

/** Silence is counted in looks, so that a process which was itself held up blames nobody. */
const LOOKS = 4;

export interface LinkSetup {
  readonly timeoutMs: number;
  /** Called once, unless the link was closed first. */
  readonly onLost: (error: Error) => void;
  /** Whether a silent server is at work on the statement. */
  readonly isAtWork?: (() => Promise<boolean>) | undefined;
}

/** One connection, which gives values as the server's text, and gives up on a silent server. */
export class Link {
  readonly #wire: BareWire;
  readonly #watch: Timer;
  readonly #waits = new Set<(error: Error) => void>();
  #loss: Error | undefined;
  #isClosing = false;
  #heard = 0;
  #silentLooks = 0;
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    readonly client: Pg.Client,
    private readonly setup: LinkSetup,
  ) {
    this.#wire = bareWireOf(client);
    client.on('error', this.hangUp);
    this.#watch = every(setup.timeoutMs / LOOKS, this.#look, { isBackground: true });
  }

  get isOpen(): boolean {
    return this.#loss === undefined && !this.#isClosing;
  }

  /** Waits for something that the server has to send. */
  wait<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#loss) reject(this.#loss);
      this.#waits.add(reject);
      void work.then(resolve, reject).finally(() => this.#waits.delete(reject));
    });
  }

  /** Runs statements, after those that were asked for earlier, and gives the last result. */
  result(sql: string): Promise<{ fields: readonly Field[]; rows: Cells[] }> {
    const run = () =>
      new Promise<{ fields: readonly Field[]; rows: Cells[] }>((resolve, reject) => {
        let result = { fields: [] as readonly Field[], rows: [] as Cells[] };
        this.send(sql, {
          onFields: (fields) => (result = { fields, rows: [] }),
          onRow: (cells) => result.rows.push(cells),
          onEnd(error) {
            if (error) reject(error);
            else resolve(result);
          },
        });
      });
    return this.wait((this.#last = this.#last.then(run, run)));
  }

  /** The rows of a select, as JSON has them. */
  async select<Row>(sql: string): Promise<Row[]> {
    const { rows } = await this.result(`select to_json(found) from (${sql}) as found`);
    return rows.map(([json]) => JSON.parse(json as string) as Row);
  }

  send(sql: string, receiver: Receiver): void {
    this.#wire.send(sql, receiver);
  }

  sendCopyData(chunk: Buffer): void {
    if (this.isOpen) this.#wire.sendCopyData(chunk);
  }

  setPaused(isPaused: boolean): void {
    if (isPaused && !this.#isClosing) this.#wire.socket().pause();
    else this.#wire.socket().resume();
  }

  /** Says whether the server has hung up in answer, and so has had all that was sent. */
  async close(): Promise<boolean> {
    if (!this.isOpen) return false;
    this.#isClosing = true;
    const socket = this.#wire.socket().resume();
    const closed = new Promise((resolve) => socket.once('close', resolve));
    this.#wire.sayGoodbye();
    await closed;
    this.hangUp(new NoAnswerError('The connection is closed.'));
    return socket.readableEnded;
  }

  readonly hangUp = (error: Error): void => {
    if (this.#loss) return;
    this.#loss = error;
    this.#watch.unsubscribe();
    this.#wire.socket().destroy();
    for (const reject of this.#waits) reject(error);
    if (!this.#isClosing) this.setup.onLost(error);
  };

  readonly #look = (): void => {
    const heard = this.#wire.socket().bytesRead;
    const isSilent = heard === this.#heard && (this.#waits.size > 0 || this.#isClosing);
    this.#heard = heard;
    this.#silentLooks = isSilent ? this.#silentLooks + 1 : 0;
    if (this.#silentLooks !== LOOKS) return;
    const { isAtWork, timeoutMs } = this.setup;
    void Promise.resolve(isAtWork?.().catch(() => false)).then((isWorking) => {
      if (isWorking === true || this.#wire.socket().bytesRead !== heard) this.#silentLooks = 0;
      else this.hangUp(new NoAnswerError(`The server was silent for ${timeoutMs} ms.`));
    });
  };
}

/** Text as a constant, whatever `standard_conforming_strings` says. */
export const literal = (text: string | null | undefined): string =>
  typeof text === 'string' ? `E'${text.replace(/['\\]/g, '$&$&')}'` : 'null';

export const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
