import type { IPublishPacket, MqttClient } from 'mqtt';
import { after } from '../../base/clock.js';
import { MOST_BYTES } from '../../base/size.js';
import { messageFrom, type MqttMessage } from './message.js';
import { unshared } from './topics.js';

const LISTEN_MS = 3000;

/** For a preview: what is retained, or published within a few seconds. It takes nothing from any reader. */
export async function* overhear(
  client: MqttClient,
  filters: readonly string[],
  most: number,
): AsyncGenerator<MqttMessage> {
  const messages: MqttMessage[] = [];
  let [bytes, stop] = [0, (): void => undefined];
  const enough = new Promise<void>((resolve) => (stop = resolve));
  const isFull = () => messages.length >= most || bytes >= MOST_BYTES;
  const keep = (_topic: string, data: Buffer, packet: IPublishPacket): void => {
    if (!isFull()) messages.push(messageFrom(packet));
    bytes += data.length;
    if (isFull()) stop();
  };
  client.on('message', keep);
  await client.subscribeAsync(filters.map(unshared), { qos: 1 });
  const timer = after(LISTEN_MS, stop);
  await enough;
  timer.unsubscribe();
  client.off('message', keep);
  yield* messages;
}
