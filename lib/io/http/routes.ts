import type { IncomingMessage, ServerResponse } from 'node:http';
import { Refusal } from './reply.js';

/** What the site has made of a request. */
export interface Call {
  /** The decoded segment for each `:name` in the route's path. */
  readonly params: Readonly<Record<string, string>>;
  readonly query: URLSearchParams;
  /** The name of the token, or `'anonymous'` where none is needed. */
  readonly caller: string;
}

export interface Route {
  readonly method: 'GET' | 'POST';
  /** It needs none of the site's tokens: it holds no secret, or checks a key of its own. */
  readonly isPublic?: boolean;
  readonly answer: (
    request: IncomingMessage,
    response: ServerResponse,
    call: Call,
  ) => void | Promise<void>;
}

/** By path, in which `:name` stands for one segment. A path has a route for each of its methods. */
export type Routes = Readonly<Record<string, Route | readonly Route[]>>;

type Match = Omit<Call, 'caller'> & { readonly route: Route };

/** Makes the function that finds a request's route, or throws a `Refusal`. */
export function router(routes: Routes): (request: IncomingMessage) => Match {
  const table = Object.entries(routes).map(([path, choices]) => ({
    pattern: path.split('/'),
    choices: [choices].flat(),
  }));

  return ({ url = '', method }) => {
    const [path = ''] = url.split('?', 1);
    const segments = path.split('/');
    const row = table.find(({ pattern }) => fits(pattern, segments));
    if (!row) throw new Refusal(404, 'There is nothing at this path.');
    const route = row.choices.find((choice) => choice.method === method);
    if (!route) {
      const methods = row.choices.map((choice) => choice.method);
      throw new Refusal(405, `Use ${methods.join(' or ')}.`, { allow: methods.join(', ') });
    }
    const query = new URLSearchParams(url.slice(path.length));
    return { route, params: paramsOf(row.pattern, segments), query };
  };
}

const isParam = (part: string): boolean => part.startsWith(':');

const fits = (pattern: readonly string[], segments: readonly string[]): boolean =>
  pattern.length === segments.length &&
  pattern.every((part, at) => (isParam(part) ? segments[at] !== '' : part === segments[at]));

function paramsOf(pattern: readonly string[], segments: readonly string[]): Call['params'] {
  const params: Record<string, string> = {};
  try {
    for (const [at, part] of pattern.entries()) {
      if (isParam(part)) params[part.slice(1)] = decodeURIComponent(segments[at] ?? '');
    }
  } catch {
    throw new Refusal(400, 'The path is not percent-encoded UTF-8.');
  }
  return params;
}
