import type { IClientOptions, MqttClient } from 'mqtt';
import { importPeer } from '../../base/import-peer.js';
import { cannotConnect, readPem } from '../../io/connector/connecting.js';
import type { MqttBroker } from './options.js';

const NEVER_EXPIRES = 0xffffffff;

interface Clients {
  /** A connected one, which leaves no session behind. The caller ends it. */
  readonly passing: () => Promise<MqttClient>;
  /** One for `readMqtt`, which may have `receiveMaximum` messages unacknowledged. */
  readonly reading: (clientId: string, receiveMaximum: number) => MqttClient;
}

/** A job's clients of one broker. `what` names that in errors, and its paths begin at `dir`. */
export async function mqttClients(what: string, broker: MqttBroker, dir: string): Promise<Clients> {
  const { connect, connectAsync } = await importPeer('MQTT', 'mqtt', () => import('mqtt'));
  const { host, user: username, password, version, keepalive, cacert, cert, key } = broker;
  const isSecure = broker.tls || cacert !== undefined || cert !== undefined;
  const { port = isSecure ? 8883 : 1883 } = broker;
  const options = (): IClientOptions => ({
    ...{ protocol: isSecure ? 'mqtts' : 'mqtt', host, port, username, password, keepalive },
    ...{ ca: readPem(cacert, dir), cert: readPem(cert, dir), key: readPem(key, dir) },
    protocolVersion: version,
  });
  return {
    async passing() {
      try {
        return await connectAsync('', options(), false);
      } catch (cause) {
        throw cannotConnect(what, `${host}:${port}`, cause);
      }
    },
    reading: (clientId, receiveMaximum) =>
      connect({
        ...options(),
        ...{ clientId, clean: false, manualConnect: true },
        ...(version === 5 && {
          properties: { sessionExpiryInterval: NEVER_EXPIRES, receiveMaximum },
        }),
      }),
  };
}
