import { isUtf8 } from 'node:buffer';
import { FileError } from '../locations/file-error.js';
import type { FileContent } from './codec.js';
import { countLineEnds, decodeText } from './text.js';

/**
 * Reads a file through, and throws if it is not text in this encoding. Found out halfway, that would
 * leave records written which the next run writes again. It keeps no chunk past the next read.
 */
export async function checkText(open: () => FileContent, encoding: string): Promise<void> {
  if (new TextDecoder(encoding).encoding === 'utf-8' && (await isAllUtf8(open().chunks))) return;
  const { name, chunks } = open();
  let line = 1;
  let isAfterReturn = false;
  const refuse = (problem: string): Error => new FileError(name, line, problem);
  for await (const text of decodeText({ name, chunks }, encoding, refuse, { isTrial: true })) {
    line += countLineEnds(text) - (isAfterReturn && text.startsWith('\n') ? 1 : 0);
    isAfterReturn = text.endsWith('\r');
  }
}

/** Many times faster than decoding. */
async function isAllUtf8(chunks: AsyncIterable<Uint8Array>): Promise<boolean> {
  let rest: Uint8Array = new Uint8Array();
  for await (const chunk of chunks) {
    const bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    // The last character may go on in the next chunk.
    const end = [0, 1, 2, 3]
      .map((held) => Math.max(0, bytes.length - held))
      .find((at) => isUtf8(bytes.subarray(0, at)));
    if (end === undefined) return false;
    rest = new Uint8Array(bytes.subarray(end));
  }
  return rest.length === 0;
}
