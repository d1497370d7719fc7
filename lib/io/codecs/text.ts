import { isAscii, isUtf8 } from 'node:buffer';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { settingsOf } from '../../base/description.js';
import { FileError } from '../locations/file-error.js';
import type { Chunk, FileContent } from './codec.js';
import { textOptions, type TextOptions } from './options.js';
import { binaryFormat, SIGNATURE_BYTES } from './other-formats.js';
import { tooLarge } from './record-size.js';

export const LINE_FEED = 10;
export const RETURN = 13;

const MORE = { stream: true };
const READ_AGAIN =
  'A new run gives the earlier records again, so first remove any that were written.';

/** The text of a small file, which is UTF-8 unless its byte order mark says otherwise. */
export const wholeText = (bytes: Uint8Array): string =>
  new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);

export const countLineEnds = (text: string): number => text.match(/\r\n?|\n/g)?.length ?? 0;

/**
 * The text of a file, without its byte order mark, which overrules `encoding`. At bytes that are not
 * in the encoding, it gives the text before them and then throws what `refuse` makes, so the caller
 * knows their line. Unless this `isTrial`, records have been made of that text.
 */
export async function* decodeText(
  { name, chunks }: FileContent<Chunk>,
  encoding: string,
  refuse: (problem: string) => Error,
  { isTrial = false } = {},
): AsyncGenerator<string> {
  let marked: string | null = null;
  const newDecoder = () => new TextDecoder(marked ?? encoding, { fatal: true, ignoreBOM: true });
  let decoder: Decoder | undefined;
  let isStart = true;
  let wasAscii = true;
  let hasLines = false;
  let lastByte = 0;
  const badBytes = (): Error => {
    // Another encoding would garble what was read well.
    const isMixed = marked !== null || (decoder?.encoding === 'utf-8' && !wasAscii);
    const cure = isMixed
      ? 'What stands before them is, so correct this line, or export the file again.'
      : "Save the file as UTF-8, or set encoding to the one it has, such as 'windows-1252' or 'utf-16le'.";
    const caution = hasLines && !isTrial ? ` ${READ_AGAIN}` : '';
    return refuse(`these bytes are not ${marked ?? encoding} text. ${cure}${caution}`);
  };

  for await (const chunk of withWholeHead(chunks)) {
    if (!decoder && typeof chunk !== 'string') {
      const format = isStart && binaryFormat(chunk);
      if (format) throw new FileError(name, undefined, `this is not text, but ${format}`);
      marked = isStart ? getBOMEncoding(chunk) : null;
    }
    const { text, isValid } =
      typeof chunk === 'string'
        ? { text: chunk, isValid: true }
        : (wholeUtf8(chunk, (decoder ??= newDecoder()), lastByte) ??
          decodeChunk(chunk, decoder, newDecoder));
    if (typeof chunk !== 'string') lastByte = chunk.at(-1) ?? lastByte;
    hasLines ||= /[\r\n]/.test(text);
    wasAscii &&= Buffer.byteLength(text) === text.length;
    yield isStart ? text.replace(/^\uFEFF/, '') : text;
    isStart &&= text === '';
    if (!isValid) throw badBytes();
  }
  try {
    decoder?.decode();
  } catch {
    throw badBytes();
  }
}

/** Joins the first chunks until they show what the file is. A whole line never waits. */
async function* withWholeHead(chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
  let head: Uint8Array | undefined = new Uint8Array();
  for await (const chunk of chunks) {
    if (head && typeof chunk !== 'string') {
      head = head.length > 0 ? Buffer.concat([head, chunk]) : chunk;
      if (head.length < SIGNATURE_BYTES && !head.includes(LINE_FEED)) {
        head = new Uint8Array(head);
        continue;
      }
      yield head;
    } else {
      if (head?.length) yield head;
      yield chunk;
    }
    head = undefined;
  }
  if (head?.length) yield head;
}

type Decoder = InstanceType<typeof TextDecoder>;

interface Decoded {
  readonly text: string;
  /** If not, the text ends where the bad bytes begin. */
  readonly isValid: boolean;
}

/** Most chunks are whole characters of UTF-8, which is quick to check, and ASCII needs only a copy. */
function wholeUtf8(bytes: Uint8Array, decoder: Decoder, byteBefore: number): Decoded | undefined {
  if (decoder.encoding !== 'utf-8' || byteBefore >= 0x80 || !isUtf8(bytes)) return undefined;
  const text = isAscii(bytes)
    ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')
    : decoder.decode(bytes, MORE);
  return { text, isValid: true };
}

/** A decoder does not say where it failed, so a chunk that fails is gone through byte by byte. */
function decodeChunk(bytes: Uint8Array, decoder: Decoder, newDecoder: () => Decoder): Decoded {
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

/**
 * Gives the lines of a file in arrays, without their line ends, for a codec of your own. It takes LF,
 * CRLF and CR, honours a byte order mark, and names the line of bytes that are not in the encoding.
 */
export function linesOf(
  content: FileContent<Chunk>,
  options: TextOptions = {},
): AsyncIterable<string[]> {
  return splitLines(content, settingsOf('linesOf', options, textOptions));
}

export async function* splitLines(
  { chunks, name }: FileContent<Chunk>,
  settings: Required<TextOptions>,
): AsyncGenerator<string[]> {
  const { encoding, maxRecordBytes: maxBytes } = settings;
  let line = 1;
  let open = '';
  let openBytes = 0;
  let isAfterReturn = false;
  const refuse = (problem: string): Error => new FileError(name, line, problem);
  const isTooLarge = (text: string): boolean =>
    text.length * 3 > maxBytes && Buffer.byteLength(text) > maxBytes;

  for await (const chunk of decodeText({ name, chunks }, encoding, refuse)) {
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
    if (large >= 0 || openBytes > maxBytes) throw refuse(tooLarge(settings, 'missing line ends'));
  }
  if (open !== '') yield [open];
}
