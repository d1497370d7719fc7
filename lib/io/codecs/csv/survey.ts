import Papa from 'papaparse';
import { FileError } from '../../locations/file-error.js';
import { TornRecord, type OldFile } from '../codec.js';
import { textOptions } from '../options.js';
import { LINE_FEED, RETURN } from '../text.js';

const QUOTE = 34;
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];
const LONGEST_ROW = textOptions.maxRecordBytes.default;

/** What a writer must know of a file that it adds to. */
export interface Survey {
  /** The cells of the first row that has any. */
  readonly header: string[];
  /** All of a file that has yet to end its first line, which may be only the start of a header. */
  readonly loneLine: string | undefined;
  readonly lacksLineEnd: boolean;
}

/** Throws if the last row is torn. Only a full pass can tell whether the file ends inside quotes. */
export async function survey(
  { name, chunks, wasCut }: OldFile,
  delimiter: string,
): Promise<Survey> {
  const end = new FileEnd(delimiter.charCodeAt(0));
  const decoder = new TextDecoder();
  const strict = new TextDecoder('utf-8', { fatal: true });
  let isUtf8 = true;
  let header: string[] | undefined;
  let top = '';
  for await (const bytes of chunks) {
    if (end.length === 0 && bytes.length > 1 && bytes.subarray(0, 2).every((byte) => byte >= 0xfe))
      throw new FileError(
        name,
        undefined,
        'this is UTF-16. Save it as UTF-8, or write a new file.',
      );
    header ??= firstRowOf((top += decoder.decode(bytes, { stream: true })), delimiter);
    isUtf8 &&= succeeds(() => strict.decode(bytes, { stream: true }));
    end.pass(bytes);
  }
  if (end.rowStart < end.length) {
    if (!wasCut && end.hasSwallowedRows) {
      const problem = 'a quote is never closed, so rows cannot be added. Close it, or remove it.';
      throw new FileError(name, end.rowLine, problem);
    }
    const endsInCharacter = isUtf8 && !succeeds(() => strict.decode());
    if (wasCut || end.isQuoted || endsInCharacter || end.cells < (header?.length ?? 0))
      throw new TornRecord(end.rowStart);
  }
  return {
    header: header ?? firstRowOf(`${top}\n`, delimiter) ?? [],
    loneLine: !header && end.rowStart === 0 && top !== '' ? top : undefined,
    lacksLineEnd: end.length > 0 && end.last !== LINE_FEED,
  };
}

/** Follows the rows of a file, to know the last. */
class FileEnd {
  length = 0;
  last = LINE_FEED;
  rowStart = 0;
  rowLine = 1;
  cells = 1;
  isQuoted = false;
  #line = 1;
  /** A quote opens a cell only at its start, or where it doubles one that seemed to close it. */
  #mayOpen = true;
  #width: number | undefined;
  #cellsInLine = 1;
  /** Whether each further line of the last row has as many cells as the header. */
  #hasRowLikeLines = true;

  constructor(private readonly separator: number) {}

  get hasSwallowedRows(): boolean {
    const areRows = this.#hasRowLikeLines && this.#line - this.rowLine > 2;
    return this.isQuoted && (areRows || this.length - this.rowStart > LONGEST_ROW);
  }

  pass(bytes: Uint8Array): void {
    for (const byte of bytes) {
      if (byte === BYTE_ORDER_MARK[this.length++]) continue;
      if (byte === QUOTE) {
        if (this.isQuoted || this.#mayOpen) [this.isQuoted, this.#mayOpen] = [!this.isQuoted, true];
      } else if (byte === this.separator) {
        this.#mayOpen = true;
        this.#cellsInLine++;
        if (!this.isQuoted) this.cells++;
      } else if (byte === LINE_FEED || byte === RETURN) this.#endLine(byte);
      else this.#mayOpen = false;
      this.last = byte;
    }
  }

  #endLine(byte: number): void {
    this.#mayOpen = true;
    if (byte !== LINE_FEED || this.last !== RETURN) {
      if (this.#line++ > this.rowLine) this.#hasRowLikeLines &&= this.#cellsInLine === this.#width;
      this.#cellsInLine = 1;
    }
    if (this.isQuoted) return;
    if (this.cells > 1 || this.length - this.rowStart > 1) this.#width ??= this.cells;
    this.rowStart = this.length;
    this.rowLine = this.#line;
    this.cells = 1;
    this.#hasRowLikeLines = true;
  }
}

function succeeds(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

/** Undefined until that row is whole. */
function firstRowOf(top: string, delimiter: string): string[] | undefined {
  const text = top.replace(/^[\r\n]+/, '').replace(/\r\n?/g, '\n');
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: '\n', preview: 2 });
  const isWhole = data.length > 1 && !errors.some(({ row }) => row === 0);
  return isWhole || text.length > LONGEST_ROW ? data[0] : undefined;
}
