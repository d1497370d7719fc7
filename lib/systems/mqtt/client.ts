import type { MqttClient } from 'mqtt';
import { messageOf, OptionError, SluiceError } from '../../base/errors.js';
import { checkArgument, having } from '../../base/options.js';
import { BrokerAway } from '../../io/connector/inbox.js';

const clientRule = having("a client from mqtt's connect()", 'publishAsync', 'handleMessage');

const roles = new WeakMap<MqttClient, 'readMqtt' | 'toMqtt'>();

/** A reader that is full stops reading its socket, and a writer would wait there for ever. */
function checkRole(role: 'readMqtt' | 'toMqtt', client: MqttClient): void {
  checkArgument(role, 'client', client, clientRule);
  const other = roles.get(client) ?? role;
  if (other !== role) {
    throw new OptionError(
      `${role}: this client is used by ${other}. Give each a client of its own.`,
    );
  }
}

function refuse(role: string, problems: readonly (readonly [boolean, string, string])[]): void {
  const found = problems.filter(([isSo]) => isSo);
  if (found.length === 0) return;
  const [why, cure] = [1, 2].map((at) => found.map((problem) => problem[at]));
  throw new OptionError(
    `${role}: this client cannot be used: ${why?.join('; ')}. Make it with { ${cure?.join(', ')} }.`,
  );
}

const noKeepalive = ({ options }: MqttClient) =>
  [!options.keepalive, 'it would never notice a dead connection', 'keepalive: 60'] as const;

/** Throws for a client that would lose messages. */
export function checkReader(client: MqttClient): void {
  checkRole('readMqtt', client);
  const { clean, clientId = '', manualConnect, protocolVersion, properties } = client.options;
  const forgets = 'the broker would drop its messages whenever it is away';
  refuse('readMqtt', [
    [clean !== false, forgets, 'clean: false'],
    [/^(mqttjs_.*)?$/.test(clientId), 'it has no id that outlasts a restart', "clientId: '…'"],
    [
      !manualConnect,
      'it would acknowledge what a resumed session sends before the reader has begun',
      'manualConnect: true',
    ],
    [
      protocolVersion === 5 && !properties?.sessionExpiryInterval,
      'its session would end with its connection',
      'properties: { sessionExpiryInterval: 0xffffffff }',
    ],
    noKeepalive(client),
  ]);
  if (hasConnected(client) && !roles.has(client)) {
    throw new OptionError('readMqtt: the client has been connected. Leave connect() to readMqtt.');
  }
  roles.set(client, 'readMqtt');
}

export function checkWriter(client: MqttClient): void {
  checkRole('toMqtt', client);
  const { reconnectPeriod } = client.options;
  refuse('toMqtt', [
    [!reconnectPeriod, 'it would not come back after an outage', 'reconnectPeriod: 1000'],
    noKeepalive(client),
  ]);
  roles.set(client, 'toMqtt');
}

export const hasConnected = (client: MqttClient): boolean =>
  (client.stream as MqttClient['stream'] | undefined) !== undefined;

export const isEnded = (client: MqttClient): boolean => client.disconnecting || client.disconnected;

export const reasonCodeOf = (error: unknown): number | undefined => {
  const { code } = (error ?? {}) as { code?: unknown };
  return typeof code === 'number' ? code : undefined;
};

/** Unavailable, unspecified, busy, shutting down, silent for too long, or over a rate or a quota. */
const PASSING_CODES = new Set([3, 128, 131, 136, 137, 139, 141, 150, 151, 152, 159, 160]);

/** What to throw for a client's error. One with no reason code is the network's. */
export function failureOf(name: string, cause: unknown): SluiceError {
  const code = reasonCodeOf(cause);
  if (code === undefined || PASSING_CODES.has(code))
    return new BrokerAway(messageOf(cause), { cause });
  return new SluiceError(`${name}: ${messageOf(cause)}`, { cause });
}
