// A source that receives HTTP requests, and a sink that sends them.
export { toHttp } from '../../sinks/http.js';
export { receiveHttp } from '../../sources/http.js';
export { HttpError } from '../io/http/http-error.js';

export type { HttpOutcome } from '../io/http/http-error.js';
export type {
  HttpResponse,
  Method,
  PerItem,
  ReceiveHttpOptions,
  ToHttpOptions,
} from '../systems/http/options.js';
export type { RequestHandler } from '../systems/http/handler.js';
export type { HttpReceiver } from '../../sources/http.js';
export type { HttpAddress } from '../io/http/listen.js';
