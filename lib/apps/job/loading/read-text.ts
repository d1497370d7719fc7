import { readFileSync, statSync } from 'node:fs';
import { digits } from '../../../base/options.js';
import { MOST_BYTES } from '../../../config/documents/limits.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** A small file's text, with `\n` between lines. A `problem` reads on from "The file". */
export function readText(
  file: string,
): { text: string } | { problem: string; isMissing?: boolean } {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) return { problem: 'is a folder, a pipe or a device' };
    if (stats.size > MOST_BYTES) return { problem: `has more than ${digits(MOST_BYTES)} bytes` };
    return { text: utf8.decode(readFileSync(file)).replace(/\r\n?/g, '\n') };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return { problem: 'does not exist', isMissing: true };
    if (error instanceof TypeError && code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
      return { problem: 'is not UTF-8: save it as that' };
    }
    return { problem: `cannot be read (${String(code)})` };
  }
}
