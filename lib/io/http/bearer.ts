import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Tokens } from './options.js';
import { Refusal } from './reply.js';

// Digests are all of one length, so the time taken does not even tell the token's.
const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** The name of the token that a request bears. Throws a 401 if it is none of them. */
export function bearerOf({ headers }: IncomingMessage, tokens: Tokens): string {
  const [, text = ''] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
  const given = digest(text);
  const [match] = Object.entries(tokens).filter(([, token]) =>
    timingSafeEqual(given, digest(token)),
  );
  if (match) return match[0];
  throw new Refusal(401, 'The bearer token is missing or wrong.', { 'www-authenticate': 'Bearer' });
}
