/** The text of one JSON value, and the line on which it begins. */
export interface Piece {
  readonly line: number;
  readonly text: string;
  /** Why it is no record, if that is known without parsing it. */
  readonly problem?: string;
}

/** A string that its line does not close ends with the line. */
function endOfString(line: string, start: number): number {
  for (let at = start + 1; at < line.length; at++) {
    if (line[at] === '"') return at;
    if (line[at] === '\\') at++;
  }
  return line.length;
}

/** Whether a file's first line begins an array or an object that it does not end. */
export function isLeftOpen(line: string): boolean {
  if (!/^(?:\[|\{\s*(?:"|$))/.test(line.trim())) return false;
  let depth = 0;
  for (let at = 0; at < line.length; at++) {
    const mark = line[at];
    if (mark === '"' && (at = endOfString(line, at)) === line.length) return false;
    if (mark === '[' || mark === '{') depth++;
    if (mark === ']' || mark === '}') depth--;
  }
  return depth > 0;
}

/** Whether `next` goes on with the open line `first`, which could else be a torn record. */
export function goesOn(first: string, next: string): boolean {
  const open = first.trim();
  if (/^[\s",\]}]/.test(next) || /^\[.*,$|\[$/s.test(open)) return true;
  // The record after a torn one would begin as that does.
  return open.endsWith(':') && next[0] !== open[0];
}

/** Cuts JSON that spans lines into the elements of its array, or else into its values. */
export class SpanningJson {
  readonly #splitsArrays: boolean;
  #isInArray = false;
  /** Of the value that is open. */
  #depth = 0;
  #text = '';
  #firstLine = 0;
  #bytes = 0;

  constructor(first: string) {
    this.#splitsArrays = first.trimStart().startsWith('[');
  }

  /** The line on which the open value begins, if that is over `bytes` by now. */
  lineOver(bytes: number): number | undefined {
    return this.#bytes > bytes ? this.#firstLine : undefined;
  }

  /** Adds the values that a line completes to `pieces`. */
  push(text: string, line: number, pieces: Piece[]): void {
    let start = this.#depth > 0 ? 0 : -1;
    const finish = (end: number): void => {
      if (start >= 0)
        pieces.push({ line: this.#firstLine, text: this.#text + text.slice(start, end) });
      [start, this.#text, this.#bytes] = [-1, '', 0];
    };
    for (let at = 0; at < text.length; at++) {
      const mark = text[at];
      if (mark === ' ' || mark === '\t' || mark === '\uFEFF') continue;
      if (this.#depth === 0) {
        const opens = mark === '[' && this.#splitsArrays && !this.#isInArray;
        if (mark === ',' || opens || (mark === ']' && this.#isInArray)) {
          finish(at);
          if (mark !== ',') this.#isInArray = opens;
          continue;
        }
        if (start < 0) [start, this.#firstLine] = [at, line];
      }
      if (mark === '"') at = endOfString(text, at);
      else if (mark === '[' || mark === '{') this.#depth++;
      else if ((mark === ']' || mark === '}') && this.#depth > 0 && --this.#depth === 0)
        finish(at + 1);
    }
    if (this.#depth === 0) {
      finish(text.length);
    } else {
      const rest = `${text.slice(start)}\n`;
      this.#text += rest;
      this.#bytes += Buffer.byteLength(rest);
    }
  }

  /** What is left open when the file ends on `line`. */
  end(line: number): Piece[] {
    if (this.#depth === 0 && !this.#isInArray) return [];
    const what = this.#depth > 0 ? 'value that begins here' : 'array';
    const problem = `the ${what} is never closed. The file is cut short, or lacks a bracket or a quote.`;
    return [
      { line: this.#depth > 0 ? this.#firstLine : line, text: this.#text.trimEnd(), problem },
    ];
  }
}
