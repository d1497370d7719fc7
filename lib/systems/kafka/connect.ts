import { cannotConnect, readPem } from '../../io/connector/connecting.js';
import { Cluster } from './cluster.js';
import { reasonOf } from './errors.js';
import { optionsOfClient, type KafkaClient } from './internals.js';
import { loadKafka, type Address } from './link.js';
import type { KafkaServers } from './options.js';

function addressOf(text: string): Address {
  const at = text.lastIndexOf(':');
  return { host: text.slice(0, at).replace(/^\[|\]$/g, ''), port: Number(text.slice(at + 1)) };
}

/** `what` names the servers in errors, and their paths begin at `dir`. The caller closes `cluster`. */
export async function connectToKafka(
  what: string,
  servers: KafkaServers,
  dir: string,
): Promise<{ readonly client: KafkaClient; readonly cluster: Cluster }> {
  const kafka = await loadKafka();
  const { user: username, password, mechanism } = servers;
  const brokers = [servers.brokers].flat();
  let cluster: Cluster | undefined;
  try {
    const [ca, cert, key] = [servers.cacert, servers.cert, servers.key].map((path) =>
      readPem(path, dir),
    );
    const client = new kafka.Base({
      clientId: 'rx-sluice',
      bootstrapBrokers: brokers.map(addressOf),
      connectTimeout: 20_000,
      ...((servers.tls || ca || cert) && { tls: { ca, cert, key } }),
      ...(username && { sasl: { mechanism, username, password } }),
    });
    cluster = new Cluster(kafka, optionsOfClient(what, client));
    await cluster.askAny((connection) => kafka.metadataV12.api.async(connection, [], false, false));
    return { client, cluster };
  } catch (cause) {
    cluster?.close();
    throw cannotConnect(what, brokers.join(', '), new Error(reasonOf(cause), { cause }));
  }
}
