import { TornRecord, type OldFile } from '../codec.js';
import { textOptions } from '../options.js';
import { LINE_FEED, RETURN } from '../text.js';

/** Gives the line end that a file lacks, and throws if its last line is torn. */
export async function* endLastLine(old: OldFile): AsyncGenerator<string> {
  if (await isSeenToEndWell(old)) return;
  let line: Uint8Array[] | undefined = [];
  let [start, length, last] = [0, 0, LINE_FEED];
  for await (const bytes of old.chunks) {
    const after = Math.max(bytes.lastIndexOf(LINE_FEED), bytes.lastIndexOf(RETURN)) + 1;
    if (after > 0) [line, start] = [[], length + after];
    length += bytes.length;
    last = bytes.at(-1) ?? last;
    if (length - start > textOptions.maxRecordBytes.default) line = undefined;
    line?.push(bytes.subarray(after));
  }
  if (last === LINE_FEED) return;
  const text = line && new TextDecoder().decode(Buffer.concat(line));
  if (text === undefined ? old.wasCut : text !== '' && isTorn(text, old.wasCut))
    throw new TornRecord(start);
  yield '\n';
}

function isTorn(line: string, wasCut: boolean): boolean {
  try {
    // Of all values, only a number can be cut and still be one.
    return typeof JSON.parse(line) === 'number' && wasCut;
  } catch {
    // What no writer of lines began stays, such as the bracket that ends an indented array.
    const isWordStart = ['true', 'false', 'null'].some((word) => word.startsWith(line));
    return wasCut || isWordStart || /^[{["\d\0-]/.test(line);
  }
}

async function isSeenToEndWell({ seek }: OldFile): Promise<boolean> {
  const file = await seek?.();
  try {
    return (await file?.read(file.size - 1, 1))?.[0] === LINE_FEED;
  } finally {
    await file?.close();
  }
}
