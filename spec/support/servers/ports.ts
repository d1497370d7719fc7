import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

async function listenOn(port) {
  const listener = createServer().listen(port, '127.0.0.1').unref();
  return once(listener, 'listening').then(
    () => listener,
    () => undefined,
  );
}

/**
 * A port that stays free while its server starts or is down. It lies below those that the system gives to
 * connections, and this process holds the odd one after it, which tells other tests that it is taken.
 */
export async function freePort() {
  for (;;) {
    const port = 2 * randomInt(6000, 16_000);
    const probe = (await listenOn(port + 1)) && (await listenOn(port));
    if (probe) return once(probe.close(), 'close').then(() => port);
  }
}
