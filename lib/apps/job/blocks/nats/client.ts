import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { JetStreamClient } from '@nats-io/jetstream';
import { messageOf, SluiceError } from '../../../../base/errors.js';
import { importPeer } from '../../../../base/import-peer.js';
import type { NatsSettings } from '../../connections/nats.js';
import type { BlockContext } from '../../model/context.js';

const PEERS = '@nats-io/transport-node @nats-io/jetstream';

/** Checks the connection's name now, and gives what connects. The job's blocks share one client. */
export function jetStreamOf(name: string, context: BlockContext): () => Promise<JetStreamClient> {
  const settings = context.connection(name, 'nats');
  return async () => {
    const { jetstream } = await importPeer('NATS', PEERS, () => import('@nats-io/jetstream'));
    const connection = await context.resource(
      `nats ${name}`,
      () => connectTo(name, settings, context.job.dir),
      (opened) => opened.close(),
    );
    return jetstream(connection);
  };
}

async function connectTo(name: string, settings: NatsSettings, dir: string) {
  const nats = await importPeer('NATS', PEERS, () => import('@nats-io/transport-node'));
  const { host, port, user, password, token, credentials } = settings;
  const server = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  const [caFile, certFile, keyFile] = [settings.cacert, settings.cert, settings.key].map(
    (path) => path && resolve(dir, path),
  );
  try {
    return await nats.connect({
      servers: server,
      user,
      pass: password,
      token,
      ...(credentials && {
        authenticator: nats.credsAuthenticator(await readFile(resolve(dir, credentials))),
      }),
      ...((settings.tls || caFile || certFile) && { tls: { caFile, certFile, keyFile } }),
      // The source and the sink decide when an outage has lasted too long.
      maxReconnectAttempts: -1,
    });
  } catch (cause) {
    const reason = messageOf(cause);
    throw new SluiceError(`Cannot connect to '${name}' at ${server}: ${reason}`, { cause });
  }
}
