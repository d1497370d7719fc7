import { StringDecoder } from 'node:string_decoder';
import { format, stripVTControlCharacters } from 'node:util';
import { after, wallTime, type Timer } from '../../../base/clock.js';
import { Fifo } from '../../../base/fifo.js';
import type { Log, LogLevel } from '../../../base/log.js';
import { redact } from '../../../base/redact.js';
import { storable } from '../../../base/storable.js';
import { MOST_LINES, MOST_LOG_BYTES, type LogLine, type LogTail } from '../model/log-tail.js';
import { logReport, type AttemptId } from '../model/messages.js';
import type { SendReport } from './reporter.js';

const LONGEST_LINE = 2000;
/** How much of the log is lost with a worker or a container that is killed. */
const SEND_AFTER_MS = 2000;

/** A log whose levels all call `write`. Like `console`, it takes any values. */
export function logTo(write: (level: LogLevel, message: string) => void): Log {
  const at =
    (level: LogLevel) =>
    (...parts: unknown[]): void => {
      write(level, format(...parts));
    };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

/** Keeps an attempt's last lines, and sends them: now and then as it runs, and with its outcome. */
export class LogKeeper {
  readonly #id: AttemptId;
  readonly #send: SendReport;
  readonly #secrets: readonly string[];
  readonly #kept = new Fifo<{ readonly line: LogLine; readonly bytes: number }>();
  /** Each ends the line that a stream has left open. */
  readonly #flushes: (() => void)[] = [];
  #bytes = '[]'.length;
  #total = 0;
  /** It stays set until its report has left, so a slow service gets fewer. */
  #timer: Timer | undefined;
  #isOver = false;

  constructor(id: AttemptId, send: SendReport, secrets: readonly string[] = []) {
    this.#id = id;
    this.#send = send;
    this.#secrets = secrets;
  }

  /** Sends a report. The one with the outcome takes the log along, and ends it. */
  readonly report: SendReport = (report) => {
    if (!report.outcome) return this.#send(report);
    for (const flush of this.#flushes) flush();
    this.#isOver = true;
    this.#timer?.unsubscribe();
    return this.#send(this.#total > 0 ? { ...report, log: this.#tail() } : report);
  };

  /** A log whose lines are kept, and go to `also` too. */
  log(also: Log): Log {
    return logTo((level, message) => {
      if (level !== 'debug') this.#add(level, message);
      also[level](message);
    });
  }

  /** Gives what takes the chunks that a process prints. */
  stream(level: 'stdout' | 'stderr'): (chunk: string | Uint8Array) => void {
    const decoder = new StringDecoder();
    let open = '';
    this.#flushes.push(() => {
      if (open !== '') this.#add(level, open);
    });
    return (chunk) => {
      const lines = (open + (typeof chunk === 'string' ? chunk : decoder.write(chunk))).split('\n');
      open = (lines.pop() ?? '').slice(0, 2 * LONGEST_LINE);
      for (const line of lines) this.#add(level, line.replace(/\r$/, ''));
    };
  }

  #add(level: LogLine['level'], text: string): void {
    if (this.#isOver) return;
    const plain = stripVTControlCharacters(text.slice(0, 2 * LONGEST_LINE));
    const message = storable(redact(plain, this.#secrets), LONGEST_LINE);
    // As JSON and back, since a slice of a huge string would keep all of it in memory.
    const json = JSON.stringify({ at: new Date(wallTime()).toISOString(), level, message });
    const bytes = Buffer.byteLength(json) + ','.length;
    this.#kept.push({ line: JSON.parse(json) as LogLine, bytes });
    this.#bytes += bytes;
    this.#total++;
    while (this.#kept.size > MOST_LINES || this.#bytes > MOST_LOG_BYTES) {
      this.#bytes -= this.#kept.shift()?.bytes ?? 0;
    }
    this.#sendSoon();
  }

  #sendSoon(): void {
    this.#timer ??= after(SEND_AFTER_MS, () => void this.#sendNow(), { isBackground: true });
  }

  async #sendNow(): Promise<void> {
    const tail = this.#tail();
    // Whatever keeps this one from the service is the next report's to tell.
    await this.#send(logReport(this.#id, tail)).catch(() => undefined);
    this.#timer = undefined;
    if (!this.#isOver && this.#total > tail.total) this.#sendSoon();
  }

  #tail(): LogTail {
    return { total: this.#total, lines: Array.from(this.#kept, ({ line }) => line) };
  }
}
