import type { Rule } from '../../base/options.js';
import type { Chunk } from '../files/file-source.js';

export const encodingRule: Rule = {
  takes: "the name of an encoding, such as 'utf-8', 'windows-1252' or 'utf-16le'",
  accepts: (name) => {
    try {
      return typeof name === 'string' && Boolean(new TextDecoder(name));
    } catch {
      return false;
    }
  },
};

const MORE = { stream: true };

/**
 * The text of `chunks`, without a byte order mark. At bytes that are not in the encoding, it gives
 * the text before them and then throws what `refuse` makes, so the caller knows their line.
 */
export async function* decode(
  chunks: AsyncIterable<Chunk>,
  encoding: string,
  refuse: (problem: string) => Error,
): AsyncGenerator<string> {
  const newDecoder = () => new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  const problem =
    `these bytes are not ${encoding} text. Save the file as UTF-8, or set encoding to ` +
    "the one it has, such as 'windows-1252' or 'utf-16le'.";
  const decoder = newDecoder();
  let isStart = true;

  for await (const chunk of chunks) {
    const { text, isValid } =
      typeof chunk === 'string'
        ? { text: chunk, isValid: true }
        : decodeChunk(chunk, decoder, newDecoder);
    yield isStart ? text.replace(/^\uFEFF/, '') : text;
    isStart &&= text === '';
    if (!isValid) throw refuse(problem);
  }
  try {
    decoder.decode();
  } catch {
    throw refuse(problem);
  }
}

type Decoder = InstanceType<typeof TextDecoder>;

/** A decoder does not say where it failed, so a chunk that fails is gone through byte by byte. */
function decodeChunk(
  bytes: Uint8Array,
  decoder: Decoder,
  newDecoder: () => Decoder,
): { text: string; isValid: boolean } {
  let text = '';
  let at = 0;
  try {
    // The first character may have begun in the last chunk. After it, a new decoder can take over.
    while (text === '' && at < bytes.length) text = decoder.decode(bytes.subarray(at, ++at), MORE);
    try {
      return { text: text + decoder.decode(bytes.subarray(at), MORE), isValid: true };
    } catch {
      const finder = newDecoder();
      while (at < bytes.length) text += finder.decode(bytes.subarray(at, ++at), MORE);
    }
  } catch {
    // `text` now ends where the bad bytes begin.
  }
  return { text, isValid: false };
}
