import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { after } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { LOOPBACK } from './options.js';

/** How long a closing server lets a client that is still sending take its answer. */
const CLOSE_GRACE_MS = 250;

const HEADERS_TIMEOUT_MS = 60_000;
/** Node's own five minutes would cut a slow upload, and with none a trickle could hold room for ever. */
const REQUEST_TIMEOUT_MS = 3_600_000;
/** Longer than the minute for which load balancers keep an idle connection, and may send on it. */
const KEEP_ALIVE_MS = 75_000;

interface ListenOptions {
  readonly port: number;
  readonly host?: string;
}

/** Where a server listens. */
export interface HttpAddress {
  readonly host: string;
  readonly port: number;
  readonly url: string;
}

export interface Listener {
  readonly address: HttpAddress;
  /** Frees the port at once, and resolves when every connection is closed. Safe to repeat. */
  readonly close: () => Promise<void>;
}

const cures: Partial<Record<string, string>> = {
  EADDRINUSE: 'the port is in use. Choose another, or 0 for any free one',
  EACCES: 'this process may not use that port. Choose one above 1023',
  EADDRNOTAVAIL: 'this machine has no such address',
};

/** Starts a server, on loopback unless `host` says otherwise. `owner` is named in errors. */
export async function listen(
  owner: string,
  { port, host = LOOPBACK }: ListenOptions,
  onRequest: RequestListener,
): Promise<Listener> {
  const timeouts = {
    headersTimeout: HEADERS_TIMEOUT_MS,
    requestTimeout: REQUEST_TIMEOUT_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
  };
  const server = createServer(timeouts, onRequest);
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    const reason = cures[code] ?? message;
    throw new SluiceError(`${owner}: cannot listen on ${host}:${port}: ${reason}.`, { cause });
  }
  // A connection that could not be accepted is its client's to try again, and no reason to crash.
  server.on('error', () => undefined);

  const close = async (): Promise<void> => {
    const grace = after(CLOSE_GRACE_MS, server.closeAllConnections.bind(server));
    await new Promise((resolve) => server.close(resolve));
    grace.unsubscribe();
  };
  let closing: Promise<void> | undefined;
  return {
    address: addressOf(server.address() as AddressInfo),
    close: () => (closing ??= close()),
  };
}

function addressOf({ address: host, port }: AddressInfo): HttpAddress {
  return { host, port, url: `http://${isIPv6(host) ? `[${host}]` : host}:${port}` };
}
