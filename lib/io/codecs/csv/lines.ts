const LINE_END = /\r\n?|\n/g;

/** Some whole lines of a file. papaparse knows one line end at a time, and a file may mix three. */
export class Lines {
  /** The lines, each ending in a line feed. */
  readonly uniform: string;
  /** Without one, no cell has been escaped. */
  readonly hasApostrophe: boolean;
  readonly #text: string;
  readonly #first: number;
  #starts: number[] | undefined;

  /** Takes the whole lines of `text`, the first of which is line `first` of the file. */
  constructor(text: string, first: number) {
    // A carriage return at the very end may be half of a CRLF.
    const sure = text.endsWith('\r') ? text.slice(0, -1) : text;
    const hasReturns = sure.includes('\r');
    const last = Math.max(sure.lastIndexOf('\n'), hasReturns ? sure.lastIndexOf('\r') : -1);
    this.#text = sure.slice(0, last + 1);
    this.#first = first;
    this.hasApostrophe = this.#text.includes("'");
    this.uniform = hasReturns ? this.#text.replace(/\r\n?/g, '\n') : this.#text;
  }

  get length(): number {
    return this.#text.length;
  }

  get count(): number {
    const { uniform } = this;
    let count = 0;
    for (let at = uniform.indexOf('\n'); at >= 0; at = uniform.indexOf('\n', at + 1)) count++;
    return count;
  }

  /** Where a line begins in the text. */
  startOf(line: number): number {
    if (!this.#starts) {
      this.#starts = [0];
      const lineEnd = new RegExp(LINE_END);
      while (lineEnd.test(this.#text)) this.#starts.push(lineEnd.lastIndex);
    }
    return this.#starts[line - this.#first] ?? this.length;
  }

  /** The line end that the file has on this line. */
  endOf(line: number): string {
    const next = this.startOf(line + 1);
    return this.#text.endsWith('\r\n', next) ? '\r\n' : this.#text.charAt(next - 1);
  }

  textOf(first: number, last: number): string {
    return this.#text.slice(this.startOf(first), this.startOf(last + 1) - this.endOf(last).length);
  }
}
