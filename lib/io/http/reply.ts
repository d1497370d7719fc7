import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import { after } from '../../base/clock.js';

/** How long the rest of a refused body is thrown away before its connection is cut. */
const LINGER_MS = 10_000;

/** Why a request is turned away. Its message is for the client. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: OutgoingHttpHeaders = {},
  ) {
    super(message);
  }
}

/** Answers at once, even in the middle of the request's body. Only the first answer counts. */
export function sendJson(
  response: ServerResponse,
  status: number,
  value: object,
  headers: OutgoingHttpHeaders = {},
): void {
  if (response.headersSent || response.destroyed) return;
  const body = `${JSON.stringify(value)}\n`;
  response.writeHead(status, {
    'content-type': 'application/json; charset=utf-8',
    'content-length': Buffer.byteLength(body),
    'x-content-type-options': 'nosniff',
    ...headers,
  });
  if (response.req.complete) response.end(body);
  else endAfterRequest(response, body);
}

/** Any other error is a 500 that says nothing of it, since it may hold secrets. */
export function sendRefusal(response: ServerResponse, error: unknown): void {
  const { status, message, headers } =
    error instanceof Refusal ? error : new Refusal(500, 'The request could not be handled.');
  sendJson(response, status, { error: message }, headers);
}

// Closing a socket with unread data resets it, and a client that reads only once it has sent
// everything would never see the answer.
function endAfterRequest(response: ServerResponse, body: string): void {
  response.write(body);
  const linger = after(LINGER_MS, () => response.destroy(), { isBackground: true });
  finished(response.req.resume(), () => {
    linger.unsubscribe();
    response.end();
  });
}
