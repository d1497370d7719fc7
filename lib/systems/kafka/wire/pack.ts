import type { Kafka } from '../link.js';
import type { KafkaBytes } from '../message.js';
import type { Compression } from '../options.js';
import { CODECS, compress } from './compression.js';
import { AT, MAGIC } from './layout.js';

/** A message on its way out. */
export interface Outgoing {
  readonly key: Uint8Array | null;
  readonly value: KafkaBytes;
  /** In bytes, or -1 for `null`. */
  readonly valueLength: number;
  /** Names and values by turns. */
  readonly headers: readonly (Uint8Array | null)[];
  readonly timestamp: number;
}

/** By this the broker knows a batch that it has had. */
export interface Stamp {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly sequence: number;
}

/** The most that a message takes beside its fields: four lengths or counts, a time and a flag. */
const OVERHEAD = 34;

function widthOf(integer: number): number {
  let width = 1;
  for (let rest = integer < 0 ? -integer - 1 : integer, most = 64; rest >= most; most *= 128)
    width++;
  return width;
}

const sizeOfField = (length: number): number => widthOf(length) + Math.max(length, 0);

function sizeOfFields({ key, valueLength, headers }: Outgoing): number {
  let size = sizeOfField(key?.length ?? -1) + sizeOfField(valueLength);
  for (const part of headers) size += sizeOfField(part?.length ?? -1);
  return size;
}

/** At most. */
export const sizeOf = (message: Outgoing): number => OVERHEAD + sizeOfFields(message);

/** Seven bits a byte, with the sign in the lowest. Gives the place after it. */
function putInteger(bytes: Buffer, at: number, integer: number): number {
  const size = integer < 0 ? -integer - 1 : integer;
  let byte = (size % 64) * 2 + Number(integer < 0);
  for (let rest = Math.floor(size / 64); rest > 0; rest = Math.floor(rest / 128)) {
    bytes[at++] = byte | 128;
    byte = rest % 128;
  }
  bytes[at] = byte;
  return at + 1;
}

function putField(bytes: Buffer, start: number, field: KafkaBytes, length = field?.length ?? -1) {
  const at = putInteger(bytes, start, length);
  if (typeof field === 'string') bytes.write(field, at);
  else if (field) bytes.set(field, at);
  return at + Math.max(length, 0);
}

/** One batch of one partition, of at least one message. */
export function pack(
  kafka: Kafka,
  messages: readonly Outgoing[],
  codec: Compression,
  { producerId, producerEpoch, sequence }: Stamp,
): Buffer {
  const firstTime = (messages[0] as Outgoing).timestamp;
  const room = Buffer.allocUnsafe(
    messages.reduce<number>((sum, one) => sum + sizeOf(one), AT.records),
  );
  let [at, lastTime]: [number, number] = [AT.records, firstTime];
  messages.forEach((message, index) => {
    const { key, value, valueLength, headers, timestamp } = message;
    const [sinceFirst, count] = [timestamp - firstTime, headers.length / 2];
    const size = 1 + widthOf(sinceFirst) + widthOf(index) + widthOf(count) + sizeOfFields(message);
    at = putInteger(room, at, size);
    room[at++] = 0;
    at = putInteger(room, putInteger(room, at, sinceFirst), index);
    at = putField(room, putField(room, at, key), value, valueLength);
    at = putInteger(room, at, count);
    for (const part of headers) at = putField(room, at, part);
    if (timestamp > lastTime) lastTime = timestamp;
  });
  const squeezed = () => compress(kafka, codec, room.subarray(AT.records, at));
  const batch =
    codec === 'none'
      ? room.subarray(0, at)
      : Buffer.concat([room.subarray(0, AT.records), squeezed()]);
  batch.writeBigInt64BE(0n, AT.baseOffset);
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeInt32BE(-1, AT.leaderEpoch);
  batch.writeInt8(MAGIC, AT.magic);
  batch.writeInt16BE(CODECS.indexOf(codec), AT.attributes);
  batch.writeInt32BE(messages.length - 1, AT.lastOffsetDelta);
  batch.writeBigInt64BE(BigInt(firstTime), AT.firstTime);
  batch.writeBigInt64BE(BigInt(lastTime), AT.lastTime);
  batch.writeBigInt64BE(producerId, AT.producerId);
  batch.writeInt16BE(producerEpoch, AT.producerEpoch);
  batch.writeInt32BE(sequence, AT.sequence);
  batch.writeInt32BE(messages.length, AT.count);
  batch.writeUInt32BE(kafka.crc32c(batch.subarray(AT.attributes)), AT.crc);
  return batch;
}
