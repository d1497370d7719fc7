import type { IncomingMessage, ServerResponse } from 'node:http';
import { bearerOf } from '../../io/http/bearer.js';
import { Refusal, sendRefusal } from '../../io/http/reply.js';
import { UNAVAILABLE, type Inbox } from './inbox.js';
import type { ReceiverSettings } from './options.js';

/** Answers a request of Node's HTTP server, or of Express. */
export type RequestHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  next?: () => void,
) => void;

/** Takes requests to the inbox of the moment. Those not meant for it go to `next`, if given. */
export function handlerFor<T>(
  { port, path, tokens, verify }: ReceiverSettings<T>,
  findInbox: () => Inbox<T> | undefined,
): RequestHandler {
  return (request, response, next) => {
    const stray = strayRefusal(request, path);
    if (stray && next) {
      next();
      return;
    }
    try {
      if (stray) throw stray;
      if (tokens) bearerOf(request, tokens);
      else if (!verify && port !== null) refuseWebPages(request);
      const inbox = findInbox();
      if (!inbox) throw UNAVAILABLE;
      void inbox.take(request, response);
    } catch (error) {
      sendRefusal(response, error);
    }
  };
}

/** A browser lets any site's page post to this machine, and names that site in `Origin`. */
function refuseWebPages({ headers }: IncomingMessage): void {
  if (/^(https?:|null$)/.test(headers.origin ?? '')) {
    throw new Refusal(403, 'Without a token or a signature, a web page may not send records.');
  }
}

function strayRefusal(request: IncomingMessage, path: string | undefined): Refusal | undefined {
  const { method, url = '' } = request;
  if (path !== undefined && url.split('?', 1)[0] !== path) {
    return new Refusal(404, 'Nothing takes records at this path.');
  }
  if (method === 'POST' || method === 'PUT') return undefined;
  return new Refusal(405, 'Send records with POST or PUT.', { allow: 'POST, PUT' });
}
