import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';
import { after } from '../../base/clock.js';
import { findMistake } from '../json/find-mistake.js';
import { parseJson } from '../json/parse-json.js';
import { BODY_TIMEOUT_MS } from './options.js';
import { Refusal } from './reply.js';

export interface BodyLimits {
  readonly maxBytes: number;
  /** For the whole body. */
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
  const type = (headers['content-type'] ?? '').replace(/;.*/, '').trim().toLowerCase();
  if (types.includes(type)) return type;
  throw new Refusal(415, `Send the body as ${types.join(' or ')}.`);
}

/** Reads a request's body, or rejects with a `Refusal` as soon as it passes a limit. */
export async function readBody(request: IncomingMessage, limits: BodyLimits): Promise<Buffer> {
  const { maxBytes, timeoutMs = BODY_TIMEOUT_MS, signal, onChunk } = limits;
  const tooLarge = (): Refusal => new Refusal(413, `The body is over ${maxBytes} bytes.`);
  if (declaredBytes(request) > maxBytes) throw tooLarge();
  if (!/^(identity)?$/i.test(request.headers['content-encoding'] ?? '')) {
    throw new Refusal(415, 'Send the body without compression.', { 'accept-encoding': 'identity' });
  }
  if (request.readableDidRead) {
    throw new Refusal(500, 'The body was read already. Mount the handler before any body parser.');
  }

  // One buffer that doubles, since a list of tiny chunks would weigh far more than its bytes.
  let body: Buffer = Buffer.alloc(0);
  let length = 0;
  const keep = (chunk: Buffer): void => {
    const needed = length + chunk.length;
    if (needed > maxBytes) throw tooLarge();
    onChunk?.(chunk.length);
    if (needed > body.length) body = Buffer.concat([body], Math.max(needed, 2 * body.length));
    length += chunk.copy(body, length);
  };

  return new Promise((resolve, reject) => {
    const settle = (error?: Error): void => {
      timer.unsubscribe();
      stopWatching();
      request.off('data', onData);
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
      settle(new Refusal(408, `The body took over ${timeoutMs} ms to arrive.`));
    };
    const timer = after(timeoutMs, expire, { isBackground: true });
    const stopWatching = finished(request, (error) => {
      settle(error ? new Refusal(400, 'The body was cut short.') : undefined);
    });
    signal?.addEventListener('abort', onAbort);
    request.on('data', onData).resume();
  });
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function textOf(body: Uint8Array): string {
  try {
    return utf8.decode(body);
  } catch {
    throw new Refusal(400, 'The body is not UTF-8.');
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
