import type { IncomingMessage } from 'node:http';
import { finished, type Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createInflate } from 'node:zlib';
import { after, type Timer } from '../../base/clock.js';
import { findMistake } from '../json/find-mistake.js';
import { parseJson } from '../json/parse-json.js';
import { charsetOf, decoded, mediaTypeOf } from './content-type.js';
import { BODY_TIMEOUT_MS } from './options.js';
import { Refusal } from './reply.js';

export interface BodyLimits {
  readonly maxBytes: number;
  /** The longest that nothing may come. */
  readonly timeoutMs?: number;
  /** Stops the reading, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Told the size of each chunk before it is kept. It may throw a `Refusal`. */
  readonly onChunk?: (bytes: number) => void;
}

/** 0 for a chunked body. */
export const declaredBytes = ({ headers }: IncomingMessage): number =>
  Number(headers['content-length'] ?? 0);

/** Throws a 415 unless the body has one of these media types, and gives the one that it has. */
export function demandType({ headers }: IncomingMessage, ...types: readonly string[]): string {
  // No form can send JSON's or YAML's, and another site's script must first ask, and is refused.
  const type = mediaTypeOf(headers['content-type']);
  if (types.includes(type)) return type;
  throw new Refusal(415, `Send the body as ${types.join(' or ')}.`);
}

const tooLarge = (maxBytes: number): Refusal =>
  new Refusal(413, `The body is over ${maxBytes} bytes.`);

const UNZIPPERS = new Map([
  ['gzip', createGunzip],
  ['x-gzip', createGunzip],
  ['deflate', createInflate],
  ['br', createBrotliDecompress],
]);

function unzipperFor({ headers }: IncomingMessage): Transform | undefined {
  const coding = headers['content-encoding']?.toLowerCase() ?? '';
  const make = UNZIPPERS.get(coding);
  if (make || coding === '' || coding === 'identity') return make?.();
  const known = 'gzip, deflate, br';
  throw new Refusal(415, `The compression must be one of ${known}.`, { 'accept-encoding': known });
}

/** Reads and unzips a request's body, or rejects with a `Refusal` as soon as it passes a limit. */
export async function readBody(request: IncomingMessage, limits: BodyLimits): Promise<Buffer> {
  const { maxBytes, timeoutMs = BODY_TIMEOUT_MS, signal, onChunk } = limits;
  if (declaredBytes(request) > maxBytes) throw tooLarge(maxBytes);
  if (request.readableDidRead) {
    throw new Refusal(500, 'The body was read already. Mount the handler before any body parser.');
  }

  // One buffer that doubles, since a list of tiny chunks would weigh far more than its bytes.
  let body: Buffer = Buffer.alloc(0);
  let length = 0;
  const keep = (chunk: Buffer): void => {
    const needed = length + chunk.length;
    if (needed > maxBytes) throw tooLarge(maxBytes);
    onChunk?.(chunk.length);
    if (needed > body.length) body = Buffer.concat([body], Math.max(needed, 2 * body.length));
    length += chunk.copy(body, length);
  };

  const unzipper = unzipperFor(request);
  const content = unzipper ? request.pipe(unzipper) : request;
  return new Promise((resolve, reject) => {
    const settle = (error?: Error): void => {
      timer?.unsubscribe();
      request.off('data', awaitMore);
      stopWatching();
      content.off('data', onData);
      if (unzipper) request.unpipe(unzipper.destroy()).resume();
      signal?.removeEventListener('abort', onAbort);
      if (error) reject(error);
      else resolve(body.subarray(0, length));
    };
    const onData = (chunk: Buffer): void => {
      try {
        keep(chunk);
      } catch (error) {
        settle(error as Error);
      }
    };
    const onAbort = (): void => {
      settle(signal?.reason as Error);
    };
    const expire = (): void => {
      settle(new Refusal(408, `Nothing of the body came for ${timeoutMs} ms.`));
    };
    let timer: Timer | undefined;
    const awaitMore = (): void => {
      timer?.unsubscribe();
      timer = after(timeoutMs, expire, { isBackground: true });
    };
    awaitMore();
    request.on('data', awaitMore);
    const stopWatching = finished(request, (error) => {
      if (error) settle(new Refusal(400, 'The body was cut short.'));
      else if (!unzipper) settle();
    });
    unzipper?.on('end', settle).on('error', () => {
      settle(new Refusal(400, 'The body is not compressed as its Content-Encoding says.'));
    });
    signal?.addEventListener('abort', onAbort);
    content.on('data', onData).resume();
  });
}

/** In the charset that the request declares, or else in UTF-8. */
export function textOf(body: Uint8Array, { headers }: Pick<IncomingMessage, 'headers'>): string {
  const charset = charsetOf(headers['content-type']);
  try {
    return decoded(body, charset, true);
  } catch (error) {
    if (error instanceof RangeError) throw new Refusal(415, 'The charset is unknown. Use UTF-8.');
    throw new Refusal(400, `The body is not ${charset.toUpperCase()}.`);
  }
}

/** Parses a body, or the part of one that begins on `firstLine`. Throws a 400 with the place. */
export function jsonOf(text: string, firstLine?: number): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Refusal(400, `Bad JSON at ${findMistake(text, error, firstLine)}.`);
  }
}
