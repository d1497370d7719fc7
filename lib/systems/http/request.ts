import { OptionError, SluiceError } from '../../base/errors.js';
import { checkArgument } from '../../base/options.js';
import type { Outgoing } from '../../io/http/send.js';
import { urlRule } from '../../io/http/url.js';
import { asItIs, encoded } from './body.js';
import { headersRule, methodRule, type SenderSettings } from './options.js';

/** `fetch` ignores the first of these, and fails or hangs on the others. */
const FETCHS_OWN = /^(host|content-length|transfer-encoding|keep-alive|upgrade|expect)$/i;

// The errors of `URL` and `Headers` quote their input, so none of them may get out.
export function checkedUrl(owner: string, given: unknown): URL {
  checkArgument(owner, 'url', given, urlRule);
  return new URL(String(given));
}

export function checkedHeaders(owner: string, given: unknown = {}): Headers {
  checkArgument(owner, 'headers', given, headersRule);
  const headers = new Headers();
  for (const [name, value] of Object.entries(given as object)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
      throw new OptionError(`${owner}: headers has a name that HTTP does not allow.`);
    }
    if (typeof value !== 'string' || !/^[\t -~\x80-\xff]*$/.test(value)) {
      throw new OptionError(`${owner}: headers.${name} takes one line of Latin-1 text.`);
    }
    const isOddConnection = /^connection$/i.test(name) && !/^(close|keep-alive)$/i.test(value);
    if (FETCHS_OWN.test(name) || isOddConnection) {
      throw new OptionError(`${owner}: headers.${name} is set by fetch itself. Leave it out.`);
    }
    headers.set(name, value);
  }
  return headers;
}

/** What a missing value leaves in a path, and what `URL` takes for a step out of it. */
const LOST_PART =
  /\/((?:\.|%2e){1,2}|undefined|null|NaN|\[object Object\]|(?:\s|%20)+)(?=\/|$)|\/\//i;

/** A `URL` is taken as it is, since its maker has seen what it came to. */
function madeUrl(owner: string, made: unknown, method: string): URL {
  const url = checkedUrl(owner, made);
  const path = typeof made === 'string' ? made.replace(/^[^/]*\/\/[^/?#]*|[?#].*/gs, '') : '';
  // Without its id, a DELETE would take the whole collection.
  const [found, part = ''] = LOST_PART.exec(method === 'DELETE' ? `${path}/` : path) ?? [];
  if (found === undefined) return url;
  const what = part === '' ? 'an empty part' : `the part '${part}'`;
  throw new SluiceError(
    `${owner}: the URL's path has ${what}. If that is meant, give a URL object.`,
  );
}

export const isUnsafeToRepeat = (method: string): boolean =>
  method === 'POST' || method === 'PATCH';

export type ItemRequest = Outgoing & { readonly headers: Headers };

/** The request that carries `item`. */
export async function requestFor<Item>(
  item: Item,
  settings: SenderSettings<Item>,
  traceparent?: string,
): Promise<ItemRequest> {
  const { name: owner, url } = settings;
  const made = (option: unknown): unknown =>
    typeof option === 'function' ? (option as (item: Item) => unknown)(item) : option;
  const method = (await made(settings.method)) as string;
  checkArgument(owner, 'method', method, methodRule);
  const headers = checkedHeaders(owner, await made(settings.headers));
  if (traceparent && !headers.has('traceparent')) headers.set('traceparent', traceparent);
  const target = typeof url === 'function' ? madeUrl(owner, await made(url), method) : new URL(url);
  const head = { url: target, method, headers };
  const isGiven = settings.body !== undefined;
  const value = method === 'GET' ? null : isGiven ? await made(settings.body) : item;
  if (value === null && (isGiven || method === 'GET')) return { ...head, body: null };
  const isMade = isGiven && goesAsItIs(value);
  return {
    ...head,
    body: isMade ? asItIs(value, headers) : encoded(value, headers, settings.format),
  };
}

const goesAsItIs = (value: unknown): value is string | Uint8Array | URLSearchParams =>
  typeof value === 'string' || value instanceof Uint8Array || value instanceof URLSearchParams;
