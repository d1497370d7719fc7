import type { IncomingMessage, ServerResponse } from 'node:http';
import { match } from 'path-to-regexp';
import { Refusal } from './reply.js';

/** What the site has made of a request. */
export interface Call {
  /** The decoded segment for each `:name` in the route's path. */
  readonly params: Readonly<Record<string, string>>;
  readonly query: URLSearchParams;
  /** The name of the token, or `'anonymous'` where none is needed. */
  readonly caller: string;
  /** The token opens only routes of the method GET. */
  readonly isReadOnly: boolean;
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

type Match = Pick<Call, 'params' | 'query'> & { readonly route: Route };

/** Makes the function that finds a request's route, or throws a `Refusal`. */
export function router(routes: Routes): (request: IncomingMessage) => Match {
  const table = Object.entries(routes).map(([path, choices]) => ({
    matches: match<Call['params']>(path, { sensitive: true, trailing: false, decode }),
    choices: [choices].flat(),
  }));

  return ({ url = '', method }) => {
    const [path = ''] = url.split('?', 1);
    for (const { matches, choices } of table) {
      const found = matches(path);
      if (!found) continue;
      const route = choices.find((choice) => choice.method === method);
      const query = new URLSearchParams(url.slice(path.length));
      if (route) return { route, params: found.params, query };
      const methods = choices.map((choice) => choice.method);
      throw new Refusal(405, `Use ${methods.join(' or ')}.`, { allow: methods.join(', ') });
    }
    throw new Refusal(404, 'There is nothing at this path.');
  };
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new Refusal(400, 'The path is not percent-encoded UTF-8.');
  }
}
