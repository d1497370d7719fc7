import { Lines } from './lines.js';

/**
 * Watches the text that follows an unfinished row, so that the row is parsed again only when it may
 * have ended. That keeps the time linear, however many chunks it spans.
 */
export class UnfinishedRow {
  readonly #endsQuotedRow: (lines: string) => boolean;
  /** A row that has passed a line end is inside a quoted cell at each line end but its last. */
  readonly #isQuoted: boolean;
  #bytesLeft: number;
  #openLine: string;
  /** A carriage return counts as a line end only once the next character is known. */
  #endsInReturn: boolean;

  /** `endsQuotedRow` tells whether whole lines that begin inside a quoted cell end their row. */
  constructor(text: string, maxBytes: number, endsQuotedRow: (lines: string) => boolean) {
    const { length } = new Lines(text, 1);
    this.#endsQuotedRow = endsQuotedRow;
    this.#isQuoted = length > 0;
    this.#bytesLeft = maxBytes - Buffer.byteLength(text);
    this.#openLine = text.slice(length);
    this.#endsInReturn = text.endsWith('\r');
  }

  /** Whether the row is still unfinished, and within its size, after `text`. */
  goesOnThrough(text: string): boolean {
    this.#openLine += text;
    if (this.#endsInReturn || /[\r\n]/.test(text)) {
      if (!this.#isQuoted) return false;
      const lines = new Lines(this.#openLine, 1);
      if (this.#endsQuotedRow(lines.uniform)) return false;
      this.#openLine = this.#openLine.slice(lines.length);
      this.#endsInReturn = this.#openLine.endsWith('\r');
    }
    this.#bytesLeft -= Buffer.byteLength(text);
    return this.#bytesLeft >= 0;
  }
}
