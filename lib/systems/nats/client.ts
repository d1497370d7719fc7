import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import type { JetStreamClient } from '@nats-io/jetstream';
import type { MsgHdrs, NatsConnection } from '@nats-io/transport-node';
import { importPeer } from '../../base/import-peer.js';
import { cannotConnect } from '../../io/connector/connecting.js';
import { connectionOptions, type NatsServer } from './options.js';

const PEERS = '@nats-io/transport-node @nats-io/jetstream';

/** `what` names the server in errors, and its paths begin at `dir`. The caller closes `connection`. */
export async function connectToNats(
  what: string,
  server: NatsServer,
  { dir = '', timeoutMs = 20_000 } = {},
): Promise<{ readonly connection: NatsConnection; readonly js: JetStreamClient }> {
  const load = () => Promise.all([import('@nats-io/transport-node'), import('@nats-io/jetstream')]);
  const [{ connect, credsAuthenticator }, { jetstream }] = await importPeer('NATS', PEERS, load);
  const { host, port, user, password: pass, token, credentials, cacert, cert, key } = server;
  const servers = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const [caFile, certFile, keyFile] = [cacert, cert, key].map((path) => path && resolve(dir, path));
  try {
    const creds = credentials && (await readFile(resolve(dir, credentials)));
    const connection = await connect({
      ...{ servers, user, pass, token, timeout: timeoutMs },
      ...(creds && { authenticator: credsAuthenticator(creds) }),
      ...((server.tls || caFile || certFile) && { tls: { caFile, certFile, keyFile } }),
      // The source and the sink decide when an outage has lasted too long.
      maxReconnectAttempts: -1,
    });
    return { connection, js: jetstream(connection) };
  } catch (cause) {
    throw cannotConnect(what, servers, cause);
  }
}

/** The server of a nats:// or tls:// URL. As for NATS's own tools, a name with no password is a token. */
export function natsServerAt(url: URL): NatsServer {
  const [user, password] = [url.username, url.password].map(decodeURIComponent);
  const login = password ? { user, password } : user && { token: user };
  const port = Number(url.port) || connectionOptions.port.default;
  return { host: url.hostname, port, tls: url.protocol === 'tls:', ...login };
}

/** The client may be another copy than ours, so its errors are told by their names. */
export function isNamed(error: unknown, ...names: readonly string[]): boolean {
  return error instanceof Error && names.includes(error.name);
}

/**
 * Whether nobody answered on a subject. The client says that JetStream is not enabled, unless it
 * and the connection have a copy each of their core package, as they do when their versions differ.
 */
export const isUnanswered = (error: unknown): boolean =>
  isNamed(error, 'JetStreamNotEnabled') ||
  (error as { isNoResponders?: () => boolean } | null | undefined)?.isNoResponders?.() === true;

export const isMissing = (error: unknown): boolean =>
  isNamed(error, 'StreamNotFoundError', 'ConsumerNotFoundError');

/** The status with which the server has ended a pull. */
export class PullRefusal extends Error {}

/** Errors of a connection that is away for now, or of a server that is starting. */
const TRANSIENT = new Set([
  'TimeoutError',
  'RequestError',
  'ConnectionError',
  'JetStreamNotEnabled',
]);

/** The account's storage is used up, or a cluster is still storing a message with the same id. */
const TRANSIENT_CODES = new Set([10002, 10158]);

/**
 * A message or its headers are too large, or a header asks for what cannot be: another stream, last
 * id or last sequence, or a time to live. The status 400 is not enough, since a sealed stream and a
 * full account give it to every message.
 */
const MESSAGE_FAULTS = new Set([10054, 10097, 10060, 10070, 10071, 10164, 10165]);

/** JetStream's answer to a request: a status as in HTTP, and a code of its own. */
function answerIn(error: unknown): { status: number; code: number } | undefined {
  return isNamed(error, 'JetStreamApiError') ? (error as ReturnType<typeof answerIn>) : undefined;
}

/** Whether a publish failed for the message itself, so that others would be taken. */
export const isMessageAtFault = (error: unknown): boolean =>
  isNamed(error, 'InvalidArgumentError', 'InvalidSubjectError') ||
  MESSAGE_FAULTS.has(answerIn(error)?.code ?? 0);

/** Why a stream did not store a message, in the server's words: one code covers all such causes. */
export const storeFailureIn = (error: unknown): string =>
  answerIn(error)?.code === 10077 ? (error as Error).message : '';

/** Whether the same call may work later. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof Error) || isNamed(error.cause, 'PermissionViolationError')) return false;
  const answer = answerIn(error);
  if (answer)
    return answer.status >= 500 || answer.status === 429 || TRANSIENT_CODES.has(answer.code);
  // A pull is refused when a server leaves, or for its own settings.
  if (error instanceof PullRefusal) {
    return !/exceeded maxrequest|bad request|push based/.test(error.message);
  }
  return TRANSIENT.has(error.name);
}

/** Gives a message's own headers, with the `traceparent` if there is one and they have none. */
export type Stamp = (given: MsgHdrs | undefined) => MsgHdrs | undefined;

export async function stampOf(traceparent: string | undefined): Promise<Stamp> {
  const { headers } = await importPeer('NATS', PEERS, () => import('@nats-io/transport-node'));
  return (given) => {
    // A copy, since one set of headers may serve many records, and the client adds the id to it.
    const own = headers();
    for (const [name, values] of given ?? []) for (const value of values) own.append(name, value);
    if (traceparent && !own.has('traceparent')) own.set('traceparent', traceparent);
    return own;
  };
}
