import { createReadStream } from 'node:fs';
import { messageOf } from '../../../base/errors.js';
import { wholeText } from '../../../io/codecs/text.js';
import { UsageError } from '../command/exit.js';
import { grouped } from '../terminal/text.js';

/** Reads a file, or stdin for `-`, and stops as soon as it passes `maxBytes`. */
export async function readFileOrStdin(path: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    const stream: AsyncIterable<Buffer> = path === '-' ? process.stdin : createReadStream(path);
    for await (const chunk of stream) {
      if ((bytes += chunk.length) > maxBytes)
        throw new Error(`it is over ${grouped(maxBytes)} bytes`);
      chunks.push(chunk);
    }
    return wholeText(Buffer.concat(chunks));
  } catch (error) {
    throw new UsageError(`Cannot read ${path === '-' ? 'stdin' : path}: ${messageOf(error)}.`);
  }
}
