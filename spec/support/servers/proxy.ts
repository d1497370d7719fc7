import { TcpProxy } from '../../../lib/apps/testing/proxy.js';
import { HOST } from './server.js';

/** Stands between a client and a test's server, to `cut()`, `freeze()` or `slow()` their link. */
export async function startProxy({ port }: { port: number }) {
  const proxy = new TcpProxy();
  return Object.assign(proxy, await proxy.via({ host: HOST, port }));
}
