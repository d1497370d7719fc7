import mqtt from 'mqtt';
import { filter } from 'rxjs';
import { batch, start, unbatch } from 'rx-sluice';
import { parseJson, readMqtt, toMqtt, type MqttMessage } from 'rx-sluice/mqtt';

const { MQTT_URL } = process.env;
if (!MQTT_URL) throw new Error('Set MQTT_URL to the address of an MQTT broker.');

function parseReading({ topic, data }: MqttMessage): { meter: string; watts: number } {
  const { watts } = parseJson(data.toString()) as { watts?: unknown };
  if (typeof watts !== 'number') throw new Error('A reading needs its watts.');
  return { meter: topic.slice('meters/'.length), watts };
}

const reader = mqtt.connect(MQTT_URL, {
  clientId: 'alarms',
  clean: false,
  manualConnect: true,
  protocolVersion: 5,
  properties: { sessionExpiryInterval: 0xffffffff, receiveMaximum: 2000 },
});
const writer = await mqtt.connectAsync(MQTT_URL, { protocolVersion: 5 });

const alarms = start(
  readMqtt(reader, { topic: 'meters/+', decode: parseReading }).pipe(
    unbatch(),
    filter(({ watts }) => watts > 3000),
    batch(),
    toMqtt(writer, { topic: ({ meter }) => `alarms/${meter}` }),
  ),
);
process.once('SIGTERM', () => void alarms.drain());
await alarms.done.finally(() => writer.endAsync(true));
