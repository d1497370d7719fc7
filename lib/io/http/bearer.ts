import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { OptionError } from '../../base/errors.js';
import type { Rule, Rules } from '../../base/options.js';
import { Refusal } from './reply.js';

/** By the name of whoever holds each. */
export type Tokens = Readonly<Record<string, string>>;

/** Who may use a server. */
export interface AccessOptions {
  /** Requests must then carry it, as `Authorization: Bearer …`. */
  readonly token?: string;
  /** Several, by the name of whoever holds each. The one in `token` is named `'token'`. */
  readonly tokens?: Tokens;
}

// Digests are all of one length, so the time taken does not even tell the token's.
const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

export const tokenRule: Rule = {
  takes: 'a non-empty string of ASCII with no space or line break',
  accepts: (value) => typeof value === 'string' && /^[!-~]+$/.test(value),
  isSecret: true,
};

export const tokensRule: Rule = {
  takes:
    'one or more names (up to 100 letters, digits and _.@-), ' +
    'each with a token of its own (ASCII with no space or line break)',
  accepts(value) {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
    const pairs = Object.entries(value);
    return (
      pairs.length > 0 &&
      new Set(Object.values(value)).size === pairs.length &&
      pairs.every(([name, token]) => /^[\w.@-]{1,100}$/.test(name) && tokenRule.accepts(token))
    );
  },
  isSecret: true,
};

export const accessRules: Rules<AccessOptions> = { token: tokenRule, tokens: tokensRule };

/** `undefined` for a server that needs none. */
export function tokensOf(owner: string, { token, tokens }: AccessOptions): Tokens | undefined {
  if (token === undefined) return tokens;
  if (tokens === undefined) return { token };
  throw new OptionError(`${owner}: give token or tokens, and not both.`);
}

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
