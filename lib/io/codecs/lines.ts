import type { Pass } from '../files/file-source.js';
import { FileError } from '../locations/file-error.js';
import { tooLarge } from './record-size.js';
import { decode } from './text.js';

/** Gives runs of whole lines, without their line ends. A last line needs none. */
export async function* linesOf(
  { chunks, file }: Pass,
  encoding: string,
  maxBytes: number,
): AsyncGenerator<string[]> {
  let line = 1;
  let open = '';
  let openBytes = 0;
  let isAfterReturn = false;
  const refuse = (problem: string): Error => new FileError(file, line, problem);
  const isTooLarge = (text: string): boolean =>
    text.length * 3 > maxBytes && Buffer.byteLength(text) > maxBytes;

  for await (const chunk of decode(chunks, encoding, refuse)) {
    if (chunk === '') continue;
    const text: string = isAfterReturn ? chunk.replace(/^\n/, '') : chunk;
    isAfterReturn = text.endsWith('\r');
    const lines = text.split(text.includes('\r') ? /\r\n?|\n/ : '\n');
    const rest = lines.pop() ?? '';
    if (lines.length > 0) {
      lines[0] = open + (lines[0] as string);
      open = '';
      openBytes = 0;
    }
    open += rest;
    openBytes += Buffer.byteLength(rest);

    const large = lines.findIndex(isTooLarge);
    if (large >= 0) lines.length = large;
    line += lines.length;
    yield lines;
    if (large >= 0 || openBytes > maxBytes) throw refuse(tooLarge(maxBytes, 'missing line ends'));
  }
  yield [open];
}
