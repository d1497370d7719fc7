import { OptionError } from '../../base/errors.js';
import { checkArgument } from '../../base/options.js';
import { recordsOf } from '../../io/connector/sink.js';
import type { Outgoing } from '../../io/http/send.js';
import { urlRule } from '../../io/http/url.js';
import { toJson } from '../../io/json/to-json.js';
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

/** The request that carries `item`. */
export async function requestFor<Item>(
  item: Item,
  settings: SenderSettings<Item>,
): Promise<Outgoing> {
  const { name: owner, url } = settings;
  const made = (option: unknown): unknown =>
    typeof option === 'function' ? (option as (item: Item) => unknown)(item) : option;
  const method = (await made(settings.method)) as string;
  checkArgument(owner, 'method', method, methodRule);
  const headers = checkedHeaders(owner, await made(settings.headers));
  const head = { url: checkedUrl(owner, await made(url)), method, headers };
  if (method === 'GET') return { ...head, body: null };

  let value: unknown = item;
  if (settings.body !== undefined) {
    value = await made(settings.body);
    if (goesAsItIs(value)) return { ...head, body: value };
  }
  const isLines = settings.format === 'json-lines';
  if (!headers.has('content-type')) {
    headers.set('content-type', isLines ? 'application/x-ndjson' : 'application/json');
  }
  return { ...head, body: isLines ? toJsonLines(value) : toJson(value) };
}

const goesAsItIs = (value: unknown): value is Outgoing['body'] =>
  value === null ||
  typeof value === 'string' ||
  value instanceof Uint8Array ||
  value instanceof URLSearchParams;

const toJsonLines = (value: unknown): string =>
  recordsOf(value)
    .map((record) => `${toJson(record)}\n`)
    .join('');
