import type { IncomingMessage, ServerResponse } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { KEYS, optionName } from '../../base/description.js';
import { OptionError } from '../../base/errors.js';
import { callable, describe, text, type Rules } from '../../base/options.js';
import { bearerOf } from './bearer.js';
import { listen, type Listener } from './listen.js';
import {
  accessOptions,
  portRule,
  tokenRule,
  tokensOf,
  type AccessOptions,
  type Tokens,
} from './options.js';
import { Refusal, sendRefusal } from './reply.js';
import { router, type Routes } from './routes.js';

export interface SiteOptions extends AccessOptions {
  /** Any free one by default. */
  readonly port?: number;
  /** 127.0.0.1 by default. An address that is not loopback needs a `token`, or `tokens`. */
  readonly host?: string;
  /** Whoever has this token sees everything, and can change nothing. */
  readonly readOnlyToken?: string;
  /** Gets each error that a client was told nothing of but a 500. */
  readonly onInternalError?: (error: unknown) => void;
}

export const siteRules: Rules<SiteOptions> = {
  port: portRule,
  host: text,
  ...accessOptions,
  readOnlyToken: tokenRule,
  onInternalError: callable,
};

const HEADERS = new Map([
  [
    'content-security-policy',
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
      "require-trusted-types-for 'script'",
  ],
  ['cross-origin-resource-policy', 'same-origin'],
  ['x-content-type-options', 'nosniff'],
  ['x-frame-options', 'DENY'],
  ['cache-control', 'no-store'],
]);

/** No token's own name has a space. */
const READER = 'read only';

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

export const isLoopback = (host: string): boolean =>
  host.toLowerCase() === 'localhost' || loopback.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');

/** Serves `routes` to this machine, or to whoever has a token, and never to another site. */
export function serveSite(owner: string, options: SiteOptions, routes: Routes): Promise<Listener> {
  const { port = 0, host, onInternalError } = options;
  const tokens = allTokensOf(owner, options);
  if (!tokens && host !== undefined && !isLoopback(host)) {
    const cure = `give ${KEYS in options ? optionName(options, 'token') : 'a token'}`;
    throw new OptionError(`${owner}: other machines can reach ${describe(host)}, so ${cure}.`);
  }
  const find = router(routes);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of HEADERS) response.setHeader(name, value);
    refuseOtherSites(request, tokens !== undefined);
    const { route, params, query } = find(request);
    const caller = tokens && !route.isPublic ? bearerOf(request, tokens) : 'anonymous';
    const isReadOnly = caller === READER;
    if (isReadOnly && route.method !== 'GET') throw new Refusal(403, 'This token is read-only.');
    await route.answer(request, response, { params, query, caller, isReadOnly });
  }

  return listen(owner, { port, host }, (request, response) => {
    answer(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendRefusal(response, error);
      if (!(error instanceof Refusal)) onInternalError?.(error);
    });
  });
}

function allTokensOf(owner: string, options: SiteOptions): Tokens | undefined {
  const { readOnlyToken } = options;
  const tokens = tokensOf(owner, options);
  if (readOnlyToken === undefined) return tokens;
  if (Object.values(tokens ?? {}).includes(readOnlyToken)) {
    throw new OptionError(`${owner}: the read-only token must differ from every other token.`);
  }
  return { ...tokens, [READER]: readOnlyToken };
}

function refuseOtherSites({ headers }: IncomingMessage, hasTokens: boolean): void {
  const { host = '', origin } = headers;
  // A site can point its own name at 127.0.0.1, but it cannot know the token. The port is not
  // compared, so that a tunnel works.
  const name = host.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
  if (!hasTokens && !isLoopback(name)) {
    throw new Refusal(403, 'Without a token, only localhost and loopback addresses are answered.');
  }
  if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
    throw new Refusal(403, "Another site's page may not use this server.");
  }
}
