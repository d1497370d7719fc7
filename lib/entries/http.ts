// A source that receives HTTP requests, and a sink that sends them.
export { toHttp } from '../../sinks/http/to-http.js';
export { receiveHttp } from '../../sources/http/receive-http.js';
export { HttpError } from '../io/http/http-error.js';

export type { HttpOutcome } from '../io/http/http-error.js';
export type { HttpResponse, Method, PerItem, ToHttpOptions } from '../../sinks/http/options.js';
export type { RequestHandler } from '../../sources/http/handler.js';
export type { ReceiveHttpOptions } from '../../sources/http/options.js';
export type { HttpReceiver } from '../../sources/http/receive-http.js';
export type { HttpAddress } from '../io/http/listen.js';
