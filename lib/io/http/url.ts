import type { Rule } from '../../base/options.js';

function isHttpUrl(value: unknown): boolean {
  if (!URL.canParse(String(value))) return false;
  const { protocol, username, password } = new URL(String(value));
  return /^https?:$/.test(protocol) && username + password === '';
}

export const urlRule: Rule = {
  takes: 'an http:// or https:// URL, without credentials',
  accepts: isHttpUrl,
  isSecret: true,
};

/** For a URL that paths are added to. */
export const baseUrlRule: Rule<string> = {
  takes: 'an http:// or https:// URL, without credentials or a query',
  accepts: (value) => isHttpUrl(value) && !/[?#]/.test(String(value)),
  shape: { type: 'string' },
  isSecret: true,
};

/** A URL as errors show it. */
export const placeOf = ({ origin, pathname }: URL): string => origin + pathname;

export function locationOf({ headers, url }: Response): URL | undefined {
  const location = headers.get('location');
  return location !== null && URL.canParse(location, url) ? new URL(location, url) : undefined;
}
