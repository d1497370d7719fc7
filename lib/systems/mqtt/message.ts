import type { IPublishPacket } from 'mqtt';

/** What a message of MQTT 5 has beside its data. Each is there only if the publisher has set it. */
export interface MqttProperties {
  readonly userProperties?: Readonly<Record<string, string | readonly string[]>>;
  readonly contentType?: string;
  readonly responseTopic?: string;
  readonly correlationData?: Buffer;
  /** After how many seconds the broker drops it. */
  readonly messageExpiryInterval?: number;
  /** Its data is UTF-8. */
  readonly payloadFormatIndicator?: boolean;
}

/** A message of a topic, as plain data. */
export interface MqttMessage {
  readonly topic: string;
  readonly data: Buffer;
  readonly properties: MqttProperties;
  /** 0 if it was published so. The broker then sends it once, and keeps no copy. */
  readonly qos: 0 | 1 | 2;
  /** It is the topic's last value, which a new subscription gets. */
  readonly retained: boolean;
  /** The broker may have sent it before. */
  readonly redelivered: boolean;
}

export const messageFrom = (packet: IPublishPacket): MqttMessage => ({
  topic: packet.topic,
  data: packet.payload as Buffer,
  properties: packet.properties ?? {},
  qos: packet.qos,
  retained: packet.retain,
  redelivered: packet.dup,
});
