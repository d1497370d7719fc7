// A record batch of Kafka's format 2. The client's own codec takes several times as long, gives the
// producer's time where the topic has the broker's, and unpacks a whole reply at once.

/** Where each field of its head begins. */
export const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTime: 27,
  lastTime: 35,
  producerId: 43,
  producerEpoch: 51,
  sequence: 53,
  count: 57,
  records: 61,
} as const;

export const MAGIC = 2;

/** The bits of its attributes. */
export const CODEC = 7;
export const HAS_BROKERS_TIME = 8;
export const IS_TRANSACTIONAL = 16;
export const IS_MARKER = 32;
