// The options that every server has. It loads nothing of Node's, since job blocks import it.
import { option, type OptionsOf } from '../../base/description.js';
import { OptionError } from '../../base/errors.js';
import { isObject, matching, whole, type Rule } from '../../base/options.js';

export const LOOPBACK = '127.0.0.1';
export const BODY_TIMEOUT_MS = 60_000;

export const portRule = whole(0, 65_535);

/** By the name of whoever holds each. */
export type Tokens = Readonly<Record<string, string>>;

export const tokenRule: Rule<string> = {
  ...matching(/^[!-~]+$/, 'a non-empty string of ASCII with no space or line break'),
  isSecret: true,
};

export const tokensRule: Rule<Tokens> = {
  takes:
    'one or more names (up to 100 letters, digits and _.@-), ' +
    'each with a token of its own (ASCII with no space or line break)',
  accepts(value) {
    const pairs = isObject(value) ? Object.entries(value) : [];
    return (
      pairs.length > 0 &&
      new Set(pairs.map(([, token]) => token)).size === pairs.length &&
      pairs.every(([name, token]) => /^[\w.@-]{1,100}$/.test(name) && tokenRule.accepts(token))
    );
  },
  isSecret: true,
};

export const accessOptions = {
  token: option(tokenRule, 'A token that requests must send, as `Authorization: Bearer …`.', {
    yaml: 'token',
  }),
  tokens: option(tokensRule, 'Several tokens, as `{ name: token }`, instead of `token`.'),
};

/** Who may use a server. */
export type AccessOptions = OptionsOf<typeof accessOptions>;

/** `undefined` for a server that needs none. */
export function tokensOf(owner: string, { token, tokens }: AccessOptions): Tokens | undefined {
  if (token === undefined) return tokens;
  if (tokens === undefined) return { token };
  throw new OptionError(`${owner}: give token or tokens, and not both.`);
}
